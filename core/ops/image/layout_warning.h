// A warning for images that seem to have lost their layout.
#pragma once

#include "op/run_context.h"

namespace feedline {

// For a sample of the first input: warns if it is taken for HWC, but has the shape of a CHW image,
// as a framework's tensor does.
inline void warn_if_channels_seem_first(const RunContext& ctx, int64_t sample) {
  const Shape& shape = ctx.input().shape(sample);
  if (ctx.input().layout() != "HWC" || (shape[0] != 1 && shape[0] != 3) || shape[2] < 16) return;
  ctx.warn("layout", cat("an image of shape ", shape, " is taken for HWC, with ", shape[2],
                         " channels; if its channels come first, give it the layout 'CHW'"));
}

}  // namespace feedline
