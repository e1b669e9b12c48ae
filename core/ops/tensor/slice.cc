// `slice`: a box of each sample, by absolute or relative coordinates.
#include "data/element.h"
#include "op/common_args.h"
#include "ops/common/axes.h"
#include "ops/common/convert.h"
#include "ops/common/mistakes.h"
#include "ops/common/slice_box.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

const Registration kSlice(
    Schema("slice",
           "Cuts a box out of each sample. The box is given by a start and an end or shape, with "
           "a value for each of the chosen axes, or by the inputs `anchor` and `extents`. Both of "
           "its ends are rounded to the nearest element, halves upwards.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .input(anchor_input())
        .input(extents_input())
        .output({.name = "data", .doc = "The boxes, in the input's layout."})
        .args(slice_box_args())
        .arg({.name = "out_of_bounds_policy",
              .type = ArgType::kString,
              .doc = "What to do with a box that reaches outside the sample: fail, fill the rest "
                     "with `fill_values`, or cut the box down.",
              .default_value = "error",
              .choices = {"error", "pad", "trim_to_shape"}})
        .arg({.name = "fill_values",
              .type = ArgType::kFloat,
              .doc = "What padding holds: one value, or one for each of the output's channels, "
                     "which are its axis C or else its last.",
              .default_value = 0.0,
              .per_sample = true,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg(dtype_arg("The output's element type, to which it is converted as by `cast`."))
        .check(check_args)
        .cpu_and_gpu(run));

void check_args(const GivenArgs& given) {
  check_slice_box_args(given);
  if (given.values.string("out_of_bounds_policy") != "pad") {
    given.warn_if_given("fill_values", "unless 'out_of_bounds_policy' is 'pad'");
  }
}

void cut(Block& block, int axis, int64_t start, int64_t end, const std::string& policy) {
  const int64_t room = block.axes[axis].extent;
  if (policy == "trim_to_shape") {
    start = std::clamp<int64_t>(start, 0, room);
    end = std::clamp<int64_t>(end, 0, room);
  }
  require_fit(policy == "pad" || (start >= 0 && end <= room), "the box spans ", start, " to ", end,
              " on axis ", axis, ", whose extent is ", room, "; see 'out_of_bounds_policy'");
  block.window(axis, start, end - start);
}

Fill fill_of(std::span<const double> values, const Shape& shape, const SampleType& type,
             std::vector<uint64_t>& table) {
  if (values.size() == 1) return {.bits = bits_as(type.dtype, values[0])};
  const int axis = channel_axis(type);
  require_fit(std::ssize(values) == shape[axis], "argument 'fill_values' has ", values.size(),
              " values, expected 1 or one for each of the ", shape[axis], " channels");
  const Fill fill = {.channels = shape[axis],
                     .channel_step = shape.volume(axis + 1, type.rank),
                     .entry = std::ssize(table)};
  for (const double value : values) table.push_back(bits_as(type.dtype, value));
  return fill;
}

void run(RunContext& ctx) {
  const Args& args = ctx.args();
  const DType dtype = args.dtype_or(ctx.input().dtype());
  const Batch input = converted(ctx, ctx.input(), dtype);
  const SliceBox box = slice_box(ctx, input.type());
  const std::string& policy = args.string("out_of_bounds_policy");
  const Numbers fill_values = ctx.numbers("fill_values");
  warn_if_lost_in(ctx, "fill_values", dtype);
  std::vector<uint64_t> fill_table;
  const auto block_of = [&](int64_t i) {
    Block block(input, i);
    for (const auto [axis, start, end] : box(i, input.shape(i))) {
      cut(block, axis, start, end, policy);
    }
    check_pixels(ctx, block.shape(), input.layout());
    const std::span<const double> fill = fill_values.list(i);
    if (policy == "pad") block.fill = fill_of(fill, block.shape(), input.type(), fill_table);
    return block;
  };
  add_rearranged(ctx, input, input.type(), block_of, fill_table);
}

}  // namespace
}  // namespace feedline::tensor
