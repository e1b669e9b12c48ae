#include "ops/random/distribution.h"

#include "op/common_args.h"

namespace feedline::draws {

InputSpec shape_like_input() {
  return {.name = "shape_like",
          .doc = "Gives the output its shapes and layout, in place of `shape`.",
          .optional = true,
          .shape_only = true};
}

ArgSpec shape_arg() {
  return integers_arg("shape", "The shape of each sample, whose elements are drawn independently.",
                      0, kLargestIndex, /*per_sample=*/true);
}

void check_shape(const GivenArgs& given, size_t place) {
  require(given.num_inputs <= place || !given.has("shape"),
          "argument 'shape' cannot be combined with the input 'shape_like'");
}

DrawnShapes::DrawnShapes(RunContext& ctx, size_t place)
    : model_(ctx.num_inputs() > place ? &ctx.input(place) : nullptr),
      extents_(ctx.numbers("shape")),
      rank_(extents_ ? common_count(ctx, "shape").value_or(0) : 0) {}

SampleType DrawnShapes::type(DType dtype) const {
  if (model_ == nullptr) return {dtype, rank_};
  return {dtype, model_->rank(), model_->layout()};
}

Shape DrawnShapes::of(int64_t sample) const {
  if (model_ != nullptr) return model_->shape(sample);
  return extents_ ? shape_from(extents_.list(sample)) : Shape();
}

}  // namespace feedline::draws
