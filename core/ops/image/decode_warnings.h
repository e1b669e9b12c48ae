// The image decoders' warnings about a batch as a whole.
#pragma once

#include <span>

#include "codec/image_header.h"
#include "op/run_context.h"

namespace feedline {

// For a batch that its 16-bit files have made uint16: warns if it has 8-bit files too.
void warn_of_mixed_depths(const RunContext& ctx, std::span<const ImageHeader> headers);

// Warns if the GPU decoder has left a real share of its files, `on_host`, to the host. `wide` says
// that the batch is uint16, which the kernels cannot write.
void warn_of_host_decoding(const RunContext& ctx, std::span<const int64_t> on_host, bool wide);

}  // namespace feedline
