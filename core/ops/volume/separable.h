// Filtering tensors along several axes in turn, on either device. Resizing and blurring share it.
#pragma once

#include <functional>
#include <vector>

#include "op/run_context.h"
#include "ops/volume/line_filter.h"

namespace feedline {

// Fills `output` from the first input. `filters_of` gives at least one filter, and at most one for
// each axis. It is called as by `for_each_sample`, for the samples whose output is not empty.
//
// Sums are floats, or doubles if a float cannot hold either type. Only the last one is converted.
void filter_axes(RunContext& ctx, const Batch& output,
                 const std::function<std::vector<LineFilter>(int64_t)>& filters_of);

}  // namespace feedline
