// Stage 6: upsamples chroma, converts the colours and writes the upright window, as for a baseline
// file.
#pragma once

#include <cstdint>

#include "codec/jpeg/progressive/job.h"
#include "codec/jpeg/stages/color.h"

namespace feedline::jpeg::progressive {

struct ConvertColors : jpeg::ConvertColors {
  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t part, Shared& shared) {
    if (progress.accepted()) write_tile(job, part, shared);
  }
};

}  // namespace feedline::jpeg::progressive
