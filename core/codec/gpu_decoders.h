// The list of GPU decoders for the files that are not baseline JPEG.
#pragma once

#include <memory>
#include <span>

#include "codec/gpu_decoder.h"

namespace feedline {

struct GpuDecoderKind {
  std::unique_ptr<GpuDecoder> (*make)(int64_t batch_size, const DecodeOptions& options);

  // About what the host takes instead, for each byte of such a file.
  int64_t host_nanoseconds_per_byte;
};

// A file goes to the first that claims it.
std::span<const GpuDecoderKind> gpu_decoder_kinds();

}  // namespace feedline
