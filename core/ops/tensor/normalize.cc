#include "ops/tensor/normalize.h"

#include "op/common_args.h"
#include "ops/common/axes.h"
#include "ops/common/mistakes.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

ArgSpec number_arg(const char* name, const char* doc, double value, double min = -HUGE_VAL) {
  return {.name = name, .type = ArgType::kFloat, .doc = doc, .default_value = value, .min = min};
}

const Registration kNormalize(
    Schema("normalize",
           "scale * (data - mean) / sqrt(stddev^2 + epsilon) + shift, with the mean and the "
           "deviation measured along some axes, or given. Where the divisor is 0 it gives shift.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .output({.name = "data", .doc = "The same shapes and layout."})
        .arg(axes_arg("axes",
                      "The axes to measure along. By default all, but for those along which "
                      "`mean` or `stddev` varies."))
        .arg(text_arg("axis_names", "The same by their letters."))
        .arg({.name = "mean",
              .type = ArgType::kFloat,
              .doc = "The mean, in place of the measured one. A batch is broadcast. A constant "
                     "list covers the axes that are not measured along, or by default the axis C "
                     "or else the last.",
              .per_sample = true,
              .max_count = kAnyCount})
        .arg({.name = "stddev",
              .type = ArgType::kFloat,
              .doc = "The same for the standard deviation.",
              .per_sample = true,
              .max_count = kAnyCount,
              .min = 0})
        .arg({.name = "batch",
              .type = ArgType::kBool,
              .doc = "Measure across all samples, whose other extents must then agree.",
              .default_value = false})
        .arg({.name = "ddof",
              .type = ArgType::kInt,
              .doc = "The measured variance is a sum of squares over their number less this.",
              .default_value = 0,
              .min = 0})
        .arg(number_arg("epsilon", "What is added to the variance.", 0, 0))
        .arg(number_arg("scale", "The output's standard deviation.", 1))
        .arg(number_arg("shift", "The output's mean.", 0))
        .arg(dtype_arg("The output's element type, to which it is converted as by `cast`.",
                       "float32"))
        .check(check_args)
        .cpu_and_gpu(run));

void check_args(const GivenArgs& given) {
  given.at_most_one_of({"axes", "axis_names"});
  if (given.has("stddev")) given.warn_if_given("ddof", "beside 'stddev'");
}

Shape ones(int rank) {
  Shape shape;
  while (shape.rank() < rank) shape.push_back(1);
  return shape;
}

// The argument `mean` or `stddev`.
class Statistic {
 public:
  Statistic(const RunContext& ctx, const char* name)
      : name_(name), numbers_(ctx.numbers(name)), batch_(ctx.per_sample(name)) {}

  explicit operator bool() const { return static_cast<bool>(numbers_); }

  // `of_list` is the shape that a constant list has.
  Shape shape(int64_t sample, const Shape& of_list) const {
    if (!numbers_) return {};
    const int64_t count = std::ssize(numbers_.list(sample));
    if (count == 1) return {};
    if (batch_ != nullptr) return batch_->shape(sample);
    require_fit(count == of_list.volume(), "argument '", name_, "' has ", count,
                " values, expected 1 or those of the shape ", of_list);
    return of_list;
  }

  void require_broadcast(const Shape& own, const Shape& other) const {
    require_fit(broadcast_shape(own, other) == other, "argument '", name_, "' has the shape ", own,
                ", which cannot be broadcast to ", other);
  }

  void spread(int64_t sample, const Shape& own, const Shape& groups, double Given::* member,
              Given* given) const {
    if (!numbers_) return;
    const std::span<const double> values = numbers_.list(sample);
    const Broadcast broadcast(own, groups);
    const int64_t count = groups.volume();
    for (int64_t g = 0; g < count; ++g) given[g].*member = values[broadcast.source_of(g)];
  }

 private:
  const char* name_;
  Numbers numbers_;
  const Batch* batch_;
};

// The shapes of one sample's groups and given statistics.
struct Grouping {
  Shape groups;
  Shape mean;
  Shape stddev;
};

Grouping grouping_of(const Batch& input, int64_t sample, const Shape& axes, const Statistic& mean,
                     const Statistic& stddev) {
  const Shape& shape = input.shape(sample);
  Shape kept = axes.rank() != 0 ? shape : ones(shape.rank());
  for (const int64_t axis : axes) kept[static_cast<int>(axis)] = 1;
  if (axes.rank() == 0 && shape.rank() != 0) {
    const int channels = channel_axis(input.type());
    kept[channels] = shape[channels];
  }
  Grouping grouping = {kept, mean.shape(sample, kept), stddev.shape(sample, kept)};
  mean.require_broadcast(grouping.mean, axes.rank() != 0 ? kept : shape);
  stddev.require_broadcast(grouping.stddev, axes.rank() != 0 ? kept : shape);
  if (axes.rank() == 0) {
    grouping.groups =
        *broadcast_shape(ones(shape.rank()), *broadcast_shape(grouping.mean, grouping.stddev));
  }
  return grouping;
}

// The samples that are not empty, and where each is in the batch.
struct Job {
  std::vector<Grouped> samples;
  std::vector<int64_t> place_of;
  std::vector<Given> given;
  int64_t num_groups = 0;
};

Job plan_job(RunContext& ctx, const Batch& output, const Statistic& mean, const Statistic& stddev) {
  const Batch& input = ctx.input();
  const Shape axes = ChosenAxes(ctx, input.type()).of(0);
  const bool across_batch = ctx.args().flag("batch");
  Job job = {.place_of = std::vector<int64_t>(ctx.size(), -1)};
  std::optional<Shape> first;
  ctx.for_each_sample([&](int64_t i) {
    const Shape& shape = input.shape(i);
    if (input.elements(i) == 0) return;
    const Grouping grouping = grouping_of(input, i, axes, mean, stddev);
    const Shape& groups = grouping.groups;
    if (!first) first = groups;
    require_fit(!across_batch || groups == first, "with 'batch', its statistics have the shape ",
                groups, ", but those of the samples before have ", *first);
    Shape members = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) members[axis] /= groups[axis];
    if (mean || stddev) {
      job.given.resize(job.num_groups + groups.volume());
      mean.spread(i, grouping.mean, groups, &Given::mean, &job.given[job.num_groups]);
      stddev.spread(i, grouping.stddev, groups, &Given::stddev, &job.given[job.num_groups]);
    }
    job.place_of[i] = std::ssize(job.samples);
    job.samples.push_back({input.data(i), output.data(i), input.elements(i), groups.volume(),
                           job.num_groups, Broadcast(groups, shape), Broadcast(members, shape)});
    job.num_groups += groups.volume();
  });
  return job;
}

// Merges the parts of each group into its total.
void merge_parts(const std::vector<Moments>& parts, std::vector<Moments>& totals) {
  const size_t count = parts.size() / totals.size();
  for (size_t g = 0; g < totals.size(); ++g) {
    for (size_t part = 0; part < count; ++part) totals[g].merge(parts[g * count + part]);
  }
}

void normalize_on_host(RunContext& ctx, const Normalization& rule, const Job& job) {
  const auto in_parallel = [&](const std::function<void(int64_t)>& task) {
    ctx.for_each_sample_in_parallel([&](int64_t i) { task(job.place_of[i]); },
                                    [&](int64_t i) { return 8 * ctx.input().elements(i); });
  };
  if (job.samples.empty()) return;
  std::vector<std::vector<Moments>> parts(job.samples.size());
  if (rule.measures()) {
    in_parallel([&](int64_t k) { parts[k] = measure_on_host(job.samples[k], rule.from); });
  }
  std::vector<Moments> of_batch(rule.across_batch ? job.samples[0].num_groups : 0);
  if (rule.across_batch) {
    for (const std::vector<Moments>& of_sample : parts) merge_parts(of_sample, of_batch);
  }
  in_parallel([&](int64_t k) {
    const Grouped& sample = job.samples[k];
    std::vector<Moments> totals = of_batch;
    totals.resize(sample.num_groups);
    if (!rule.across_batch) merge_parts(parts[k], totals);
    std::vector<Scaling> scalings(sample.num_groups);
    for (int64_t g = 0; g < sample.num_groups; ++g) {
      scalings[g] =
          rule.scaling(totals[g], job.given.empty() ? Given() : job.given[sample.first_group + g]);
    }
    write_on_host(sample, rule, scalings.data());
  });
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const Args& args = ctx.args();
  const Statistic mean(ctx, "mean");
  const Statistic stddev(ctx, "stddev");
  const Normalization rule = {.from = input.dtype(),
                              .to = args.dtype("dtype"),
                              .has_mean = static_cast<bool>(mean),
                              .has_stddev = static_cast<bool>(stddev),
                              .across_batch = args.flag("batch"),
                              .ddof = static_cast<double>(args.integer("ddof")),
                              .epsilon = args.floats("epsilon")[0],
                              .scale = args.floats("scale")[0],
                              .shift = args.floats("shift")[0]};
  const Batch& output = ctx.add_output({rule.to, input.rank(), input.layout()},
                                       [&](int64_t i) { return input.shape(i); });
  warn_if_meant_for_unit_range(ctx, "mean");
  if (rule.scale == 1) warn_if_meant_for_unit_range(ctx, "stddev");
  const Job job = plan_job(ctx, output, mean, stddev);
  ctx.on_gpu() ? normalize_on_stream(rule, job.samples, job.given, ctx.work())
               : normalize_on_host(ctx, rule, job);
}

}  // namespace
}  // namespace feedline::tensor
