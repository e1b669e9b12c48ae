// The box that the arguments and inputs of `slice` describe.
#pragma once

#include <functional>
#include <vector>

#include "op/run_context.h"

namespace feedline {

// The second and third input.
InputSpec anchor_input();
InputSpec extents_input();

std::vector<ArgSpec> slice_box_args();
void check_slice_box_args(const GivenArgs& given);

// It may reach outside the sample, but does not end before it starts.
struct SliceSpan {
  int axis;
  int64_t start;
  int64_t end;
};

// Gives a span for each of the chosen axes of a sample.
using SliceBox = std::function<std::vector<SliceSpan>(int64_t sample, const Shape& shape)>;

// `type` is that of the samples to be cut.
SliceBox slice_box(const RunContext& ctx, const SampleType& type);

}  // namespace feedline
