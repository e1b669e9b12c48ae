// A gather from images that are still to be resized.
#pragma once

#include <vector>

#include "op/run_context.h"
#include "ops/image/gather.h"
#include "ops/image/resample.h"

namespace feedline {

// Each of `resizes` reads `source`, and makes what the sample's gather reads. The pointers between
// the two are not set: those pixels exist only briefly, if at all.
void resize_and_gather(RunContext& ctx, const Batch& source, std::vector<Passes> resizes,
                       std::vector<Gather> gathers, const std::vector<Channel>& channels,
                       const ValueMap& conversion);

}  // namespace feedline
