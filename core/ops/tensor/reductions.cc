// `reductions.*`: sums, means and extremes along axes.
#include <bitset>

#include "ops/common/axes.h"
#include "ops/tensor/reduce.h"

namespace feedline::tensor {
namespace {

using Step = Reduction::Step;
using AxisSet = std::bitset<kMaxRank>;

AxisSet reduced_axes(const RunContext& ctx) {
  if (!ctx.args().has("axes") && !ctx.args().has("axis_names")) return AxisSet().set();
  AxisSet reduced;
  for (const int64_t axis : ChosenAxes(ctx, ctx.input().type()).of(0)) reduced.set(axis);
  return reduced;
}

Shape collapsed(Shape shape, AxisSet axes) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axes[axis]) shape[axis] = 1;
  }
  return shape;
}

// Leaves these axes out of a list of extents, or out of the letters of a layout.
template <class List>
List without(const List& list, AxisSet axes) {
  List rest;
  int axis = 0;
  for (const auto item : list) {
    if (!axes[axis++]) rest.push_back(item);
  }
  return rest;
}

bool finds_extreme(const Reduction& rule) {
  return rule.step == Step::kMin || rule.step == Step::kMax;
}

Reduction with_types(Reduction rule, const RunContext& ctx) {
  const DType from = ctx.input().dtype();
  const bool is_unsigned = from >= DType::kUint8 && from <= DType::kUint64;
  const DType wide_integer = is_unsigned ? DType::kUint64 : DType::kInt64;
  const bool exact = !is_floating(from) && !rule.averages;
  const DType real = from == DType::kFloat64 ? from : DType::kFloat32;
  rule.from = from;
  rule.to = finds_extreme(rule) ? from : ctx.args().dtype_or(exact ? wide_integer : real);
  rule.total_type = exact && !is_floating(rule.to) ? wide_integer : DType::kFloat64;
  if (ctx.num_inputs() > 1) rule.centre_type = ctx.input(1).dtype();
  return rule;
}

Reduced plan_sample(const RunContext& ctx, int64_t i, AxisSet axes, const Batch& output) {
  const Batch& input = ctx.input();
  Reduced sample = {
      .grouped = {input.data(i), output.data(i), input.elements(i), output.elements(i)},
      .depth = 1};
  if (ctx.num_inputs() > 1) {
    sample.centres = ctx.input(1).data(i);
    sample.centre_step = ctx.input(1).elements(i) == 1 ? 0 : 1;
  }
  if (input.elements(i) == 0) return sample;
  const Shape& shape = input.shape(i);
  sample.grouped.groups = Broadcast(collapsed(shape, axes), shape);
  sample.grouped.members = Broadcast(collapsed(shape, ~axes), shape);
  const Summation order(sample.grouped);
  sample.group_size = order.group_size;
  sample.part_size = order.part_size;
  sample.parts = order.parts;
  sample.depth = order.depth;
  return sample;
}

void check_sample(const RunContext& ctx, int64_t i, AxisSet axes, const Reduction& rule) {
  const Shape& shape = ctx.input().shape(i);
  const Shape kept = collapsed(shape, axes);
  require_fit(!finds_extreme(rule) || shape.volume() > 0 || kept.volume() == 0,
              "the input has shape ", shape, ", so there is no element to choose");
  if (ctx.num_inputs() == 1) return;
  const Shape& mean = ctx.input(1).shape(i);
  require_fit(mean.volume() == 1 || mean == kept || mean == without(shape, axes),
              "the mean has shape ", mean, ", expected one value, or the shape ", kept, " or ",
              without(shape, axes));
}

void run(RunContext& ctx, Reduction rule) {
  const Batch& input = ctx.input();
  rule = with_types(rule, ctx);
  if (ctx.args().has("ddof")) rule.ddof = ctx.args().integer("ddof");
  const AxisSet axes = reduced_axes(ctx);
  const AxisSet dropped = ctx.args().flag("keep_dims") ? AxisSet() : axes;
  const SampleType type = {rule.to, without(Shape::zeros(input.rank()), dropped).rank(),
                           without(input.layout(), dropped)};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    check_sample(ctx, i, axes, rule);
    return without(collapsed(input.shape(i), axes), dropped);
  });
  if (!ctx.on_gpu()) {
    return ctx.for_each_sample_in_parallel(
        [&](int64_t i) { reduce_on_host(rule, plan_sample(ctx, i, axes, output)); },
        [&](int64_t i) { return 8 * (input.elements(i) + output.elements(i)); });
  }
  std::vector<Reduced> samples;
  ctx.for_each_sample([&](int64_t i) {
    if (output.elements(i) > 0) samples.push_back(plan_sample(ctx, i, axes, output));
  });
  reduce_on_stream(rule, samples, ctx.work());
}

Schema reduction(const char* name, const char* doc, const char* result, Reduction rule) {
  return Schema(cat("reductions.", name), doc)
      .input({.name = "data", .doc = "Samples of any type and shape."})
      .output({.name = "data", .doc = result})
      .arg(axes_arg("axes", "The axes to reduce. By default all, but an empty list means none."))
      .arg(text_arg("axis_names", "The same as letters of the layout, in place of `axes`."))
      .arg({.name = "keep_dims",
            .type = ArgType::kBool,
            .doc = "Keep the reduced axes, with an extent of 1.",
            .default_value = false})
      .check([](const GivenArgs& given) { given.at_most_one_of({"axes", "axis_names"}); })
      .cpu_and_gpu([rule](RunContext& ctx) { run(ctx, rule); });
}

ArgSpec result_type_arg() {
  return dtype_arg("The output's element type, to which the result is converted as by `cast`.");
}

Schema average(const char* name, const char* doc, Step step, bool takes_root) {
  return reduction(name, doc, "By default float32, or float64 if the input is.",
                   {.step = step, .averages = true, .takes_root = takes_root});
}

Schema spread(const char* name, const char* doc, bool takes_root) {
  return average(name, doc, Step::kAddSquare, takes_root)
      .input(
          {.name = "mean", .doc = "One value, or one for each result, as `reductions.mean` gives."})
      .arg({.name = "ddof",
            .type = ArgType::kInt,
            .doc = "The squares are divided by their number less this.",
            .default_value = 0,
            .min = 0});
}

const Registration kSum(reduction("sum", "Adds up the elements along axes.",
                                  "By default 64-bit integers for integers, and otherwise float32, "
                                  "or float64 if the input is.",
                                  {Step::kAdd})
                            .arg(result_type_arg()));

const Registration kMin(reduction("min", "The least element along axes, or NaN if there is one.",
                                  "In the input's type.", {Step::kMin}));

const Registration kMax(reduction("max", "The largest element along axes, or NaN if there is one.",
                                  "In the input's type.", {Step::kMax}));

const Registration kMean(
    average("mean", "The mean along axes.", Step::kAdd, false).arg(result_type_arg()));

const Registration kMeanSquare(average("mean_square", "The mean of the squares along axes.",
                                       Step::kAddSquare, false)
                                   .arg(result_type_arg()));

const Registration kRms(average("rms", "The root of the mean of the squares along axes.",
                                Step::kAddSquare, true)
                            .arg(result_type_arg()));

const Registration kVariance(spread("variance",
                                    "The mean squared distance from a given mean, along axes.",
                                    false));

const Registration kStdDev(spread(
    "std_dev", "The root of the mean squared distance from a given mean, along axes.", true));

}  // namespace
}  // namespace feedline::tensor
