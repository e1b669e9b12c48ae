// NVIDIA's library for NVDEC, which comes with the driver and is loaded when it is first needed.
#pragma once

// NOLINTBEGIN(cppcoreguidelines-macro-usage): without these, the loader prints its failures.
#define FFNV_LOG_FUNC(context, ...) static_cast<void>(context)
#define FFNV_DEBUG_LOG_FUNC(context, ...)
// NOLINTEND(cppcoreguidelines-macro-usage)
#include <ffnvcodec/dynlink_loader.h>

#include "base/error.h"

namespace feedline::media {

// Fails if the library is missing.
const CuvidFunctions& cuvid();

// For a call that can fail only through the machine. `action` completes "NVDEC failed to ...".
void check_cuvid(CUresult result, const char* action);

// Leaves a clip to the cores. The parts say why.
template <class... Parts>
[[noreturn]] void refuse_clip(const Parts&... parts) {
  fail(Status::kBadData, parts...);
}

// What the current context's GPU can do with 4:2:0 video of this kind.
CUVIDDECODECAPS capabilities_for(cudaVideoCodec codec, unsigned bits_over_8);

int count_nvdec_engines();

}  // namespace feedline::media
