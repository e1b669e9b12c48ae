// What the operators that draw tensors have in common: how they are told the shape to draw.
#pragma once

#include "op/run_context.h"

namespace feedline::draws {

// The bytes that could be touched in the time of one draw.
constexpr int kCostOfDraw = 32;

InputSpec shape_like_input();
ArgSpec shape_arg();

// `place` is that of `shape_like` among the inputs, here and below.
void check_shape(const GivenArgs& given, size_t place);

// The shapes of the input `shape_like`, or the argument `shape`, or else scalars.
class DrawnShapes {
 public:
  DrawnShapes(RunContext& ctx, size_t place);

  SampleType type(DType dtype) const;
  Shape of(int64_t sample) const;

 private:
  const Batch* model_;
  Numbers extents_;
  int rank_;
};

}  // namespace feedline::draws
