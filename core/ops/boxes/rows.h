// Keeping some of a sample's objects: their rows in the labels, masks and the like.
#pragma once

#include <vector>

#include "op/run_context.h"

namespace feedline::boxes {

// For each sample, the places along the first axis that are kept.
using Rows = std::vector<std::vector<int32_t>>;

// Refuses a sample unless its first axis has an entry for each box. `name` is the input's.
void require_row_for_each_box(const Batch& input, int64_t sample, size_t boxes, const char* name);

// Adds an output with those rows of the input, on the input's device.
void add_rows(RunContext& ctx, const Batch& input, const Rows& rows);

// Adds the places themselves, as an int32 output in host memory.
void add_indices(RunContext& ctx, const Rows& rows);

}  // namespace feedline::boxes
