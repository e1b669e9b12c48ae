// `pad`: brings the samples of a batch to a common shape.
#include "data/element.h"
#include "ops/common/axes.h"
#include "ops/common/mistakes.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void run(RunContext& ctx);

const Registration kPad(
    Schema("pad",
           "Extends each sample at the end of its axes, by default to the largest extents in the "
           "batch. It never cuts.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .output({.name = "data", .doc = "The padded samples, in the input's type and layout."})
        .arg(axes_arg("axes", "The axes to pad; by default all.", /*per_sample=*/true))
        .arg(text_arg("axis_names", "The same by their letters."))
        .arg(integers_arg("shape",
                          "The least extent of each padded axis, or one for all. -1 is the largest "
                          "in the batch.",
                          -1, kLargestIndex, /*per_sample=*/true))
        .arg(integers_arg("align",
                          "What the extent of each padded axis is rounded up to a multiple of, or "
                          "one number for all.",
                          1, kLargestIndex, /*per_sample=*/true))
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "What padding holds, converted as by `cast`.",
              .default_value = 0.0,
              .per_sample = true,
              .non_finite = true})
        .check([](const GivenArgs& given) { given.at_most_one_of({"axes", "axis_names"}); })
        .cpu_and_gpu(run));

Shape for_each_axis(const Numbers& numbers, const char* name, int64_t sample, const Shape& axes,
                    int64_t otherwise) {
  const std::span<const double> list = numbers ? numbers.list(sample) : std::span<const double>();
  require(list.size() <= 1 || std::ssize(list) == axes.rank(), "argument '", name, "' has ",
          list.size(), " values, expected 1 or one for each of the axes ", axes);
  Shape values;
  for (int k = 0; k < axes.rank(); ++k) {
    values.push_back(list.empty() ? otherwise : convert<int64_t>(list[k % list.size()]));
  }
  return values;
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const ChosenAxes chosen(ctx, input.type());
  const Numbers shape = ctx.numbers("shape");
  const Numbers align = ctx.numbers("align");
  const Numbers fill = ctx.numbers("fill_value");
  warn_if_lost_in(ctx, "fill_value", input.dtype());
  Shape largest = Shape::zeros(input.rank());
  ctx.for_each_sample([&](int64_t i) {
    for (int axis = 0; axis < input.rank(); ++axis) {
      largest[axis] = std::max(largest[axis], input.shape(i)[axis]);
    }
  });
  add_rearranged(ctx, input, input.type(), [&](int64_t i) {
    const Shape axes = chosen.or_all(i);
    const Shape least = for_each_axis(shape, "shape", i, axes, -1);
    const Shape multiples = for_each_axis(align, "align", i, axes, 1);
    Block block(input, i);
    block.fill.bits = bits_as(input.dtype(), fill.number(i));
    for (int k = 0; k < axes.rank(); ++k) {
      const auto axis = static_cast<int>(axes[k]);
      const int64_t extent =
          least[k] < 0 ? largest[axis] : std::max(least[k], input.shape(i)[axis]);
      block.window(axis, 0, round_up(extent, multiples[k]));
    }
    check_pixels(ctx, block.shape(), input.layout());
    return block;
  });
}

}  // namespace
}  // namespace feedline::tensor
