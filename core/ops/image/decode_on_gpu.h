// Divides a batch of image files among the GPU's decoders and the host.
#pragma once

#include "ops/image/decoding.h"

namespace feedline {

// Adds the context's first output.
void decode_on_gpu(RunContext& ctx, Decoding& decoding);

}  // namespace feedline
