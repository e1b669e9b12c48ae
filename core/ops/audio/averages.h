// Means of many floats, which are the same to the bit on the CPU and the GPU.
#pragma once

#include <vector>

#include "op/run_context.h"
#include "ops/common/divisor.h"

namespace feedline {

// The values are in runs: value k is `from[k / run * run_stride + k % run * step]`.
struct Average {
  int64_t sample = 0;  // The one of the batch that they belong to.
  const float* from = nullptr;
  int64_t count = 0;
  Divisor run;
  int64_t run_stride = 0;
  int64_t step = 1;
  bool root_of_squares = false;  // The root of the mean square, in place of the mean.
};

// One result for each, where the operator runs; 0 for no values. They are sorted by sample.
const float* compute_averages(RunContext& ctx, const std::vector<Average>& averages);

}  // namespace feedline
