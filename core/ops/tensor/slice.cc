// `slice`: a box of each sample, by absolute or relative coordinates.
#include "data/element.h"
#include "op/common_args.h"
#include "ops/common/axes.h"
#include "ops/common/convert.h"
#include "ops/common/mistakes.h"
#include "ops/common/slice_box.h"
#include "ops/tensor/bounds_policy.h"
#include "ops/tensor/continued.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

ArgSpec policy_arg() {
  ArgSpec spec = {
      .name = "out_of_bounds_policy",
      .type = ArgType::kString,
      .doc =
          "What to do with a box that reaches outside the sample: fail, fill the rest with "
          "`fill_values` (`pad` or `constant`), or cut the box down. Or continue a b c as c c "
          "(`edge` or `clamp`), c b (`reflect` or `reflect_1001`), b a (`reflect_101`) or a b "
          "(`wrap`).",
      .default_value = "error",
      .choices = {"error", "pad", "trim_to_shape", "constant"}};
  for (const std::string_view policy : kContinuingPolicies) spec.choices.emplace_back(policy);
  return spec;
}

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
        .arg(policy_arg())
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
  if (!is_padding_policy(given.values.string("out_of_bounds_policy"))) {
    given.warn_if_given("fill_values", "unless 'out_of_bounds_policy' is 'pad'");
  }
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
  if (std::ranges::count(kContinuingPolicies, policy) != 0) {
    return add_continued(ctx, input, box, policy);
  }
  const Numbers fill_values = ctx.numbers("fill_values");
  warn_if_lost_in(ctx, "fill_values", dtype);
  std::vector<uint64_t> fill_table;
  const auto block_of = [&](int64_t i) {
    Block block(input, i);
    for (const SliceSpan& span : box(i, input.shape(i))) {
      const auto [axis, start, end] = under_policy(span, input.shape(i)[span.axis], policy);
      block.window(axis, start, end - start);
    }
    check_pixels(ctx, block.shape(), input.layout());
    const std::span<const double> fill = fill_values.list(i);
    if (is_padding_policy(policy))
      block.fill = fill_of(fill, block.shape(), input.type(), fill_table);
    return block;
  };
  add_rearranged(ctx, input, input.type(), block_of, fill_table);
}

}  // namespace
}  // namespace feedline::tensor
