// Decodes PNG files with CUDA, to the bytes that the host gives.
#pragma once

#include <memory>

#include "codec/gpu_decoder.h"

namespace feedline::png {

std::unique_ptr<GpuDecoder> make_gpu_decoder(int64_t batch_size, const DecodeOptions& options);

}  // namespace feedline::png
