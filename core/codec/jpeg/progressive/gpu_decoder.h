// Decodes progressive JPEG files with CUDA, to the bytes that libjpeg-turbo gives.
#pragma once

#include <memory>

#include "codec/gpu_decoder.h"

namespace feedline::jpeg {

std::unique_ptr<GpuDecoder> make_progressive_decoder(int64_t batch_size,
                                                     const DecodeOptions& options);

}  // namespace feedline::jpeg
