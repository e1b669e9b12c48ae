#include "ops/tensor/axes.h"

#include "data/element.h"

namespace feedline::tensor {
namespace {

void add_once(Shape& axes, int axis, const char* argument) {
  require(std::ranges::count(axes, axis) == 0, "argument '", argument, "' lists axis ", axis,
          " twice");
  axes.push_back(axis);
}

}  // namespace

ArgSpec integers_arg(const char* name, const char* doc, double min, double max, bool per_sample) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .per_sample = per_sample,
          .min_count = 0,
          .max_count = kMaxRank,
          .min = min,
          .max = max};
}

ArgSpec axes_arg(const char* name, const char* doc, bool per_sample) {
  return integers_arg(name, doc, -kMaxRank, kMaxRank - 1, per_sample);
}

ArgSpec text_arg(const char* name, const char* doc) {
  return {.name = name, .type = ArgType::kString, .doc = doc};
}

void at_most_one_of(const GivenArgs& given, std::initializer_list<const char*> names) {
  const char* earlier = nullptr;
  for (const char* name : names) {
    if (!given.has(name)) continue;
    if (earlier != nullptr) {
      fail(Status::kInvalidArgument, "argument '", earlier, "' cannot be combined with '", name,
           "'");
    }
    earlier = name;
  }
}

std::string text_of(const Args& args, std::string_view name) {
  return args.has(name) ? args.string(name) : "";
}

int axis_at(int64_t axis, int rank, const char* argument) {
  require(axis >= -rank && axis < rank, "argument '", argument, "' holds ", axis,
          ", but there are ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Shape axes_at(std::span<const double> axes, int rank, const char* argument) {
  Shape list;
  for (const double axis : axes) {
    add_once(list, axis_at(static_cast<int64_t>(axis), rank, argument), argument);
  }
  return list;
}

Shape axes_named(std::string_view names, std::string_view layout, const char* argument) {
  Shape list;
  for (const char name : names) {
    const size_t axis = layout.find(name);
    require(axis != std::string::npos, "argument '", argument, "' names the axis ", name,
            ", but the layout is '", layout, "'");
    add_once(list, static_cast<int>(axis), argument);
  }
  return list;
}

ChosenAxes::ChosenAxes(const RunContext& ctx, const SampleType& type)
    : axes_(ctx.numbers("axes")),
      named_(axes_named(text_of(ctx.args(), "axis_names"), type.layout, "axis_names")),
      rank_(type.rank) {}

Shape ChosenAxes::of(int64_t sample) const {
  return named_.rank() == 0 && axes_ ? axes_at(axes_.list(sample), rank_, "axes") : named_;
}

Shape ChosenAxes::or_all(int64_t sample) const {
  Shape axes = of(sample);
  if (axes.rank() != 0) return axes;
  for (int axis = 0; axis < rank_; ++axis) axes.push_back(axis);
  return axes;
}

std::optional<int> common_count(RunContext& ctx, const std::function<size_t(int64_t)>& count_of,
                                const char* what) {
  std::optional<int> common;
  ctx.for_each_sample([&](int64_t i) {
    const auto count = static_cast<int>(count_of(i));
    if (!common) common = count;
    require(count == common, what, " has ", count, " values, expected ", *common,
            " as for the samples before");
  });
  return common;
}

std::optional<int> common_count(RunContext& ctx, const char* argument) {
  if (ctx.per_sample(argument) == nullptr) return ctx.args().find(argument)->size();
  const Numbers lists = ctx.numbers(argument);
  return common_count(
      ctx, [&](int64_t i) { return lists.list(i).size(); },
      cat("argument '", argument, "'").c_str());
}

std::vector<double> coordinates_of(const Batch& batch, int64_t sample, const char* input) {
  require(batch.elements(sample) <= kMaxRank, "input '", input, "' has ", batch.elements(sample),
          " values, expected at most ", kMaxRank);
  std::vector<double> values(batch.elements(sample));
  for (int64_t k = 0; k < std::ssize(values); ++k) {
    values[k] = load_as<double>(batch.dtype(), batch.data(sample), k);
    require(std::abs(values[k]) <= kLargestIndex, "input '", input, "' holds ", values[k],
            ", expected a number within 2^52 of zero");
  }
  return values;
}

std::string common_layout(const RunContext& ctx, size_t first) {
  std::string layout;
  for (size_t k = first; k < ctx.num_inputs(); ++k) {
    const std::string& other = ctx.input(k).layout();
    require(layout.ends_with(other) || other.ends_with(layout), "the inputs have the layouts '",
            layout, "' and '", other, "', which do not match");
    if (other.size() > layout.size()) layout = other;
  }
  return layout;
}

int channel_axis(const SampleType& type) {
  const size_t named = type.layout.find('C');
  return named != std::string::npos ? static_cast<int>(named) : type.rank - 1;
}

Shape shape_from(std::span<const double> extents) {
  Shape shape;
  for (const double extent : extents) shape.push_back(static_cast<int64_t>(extent));
  return shape;
}

SampleType with_axis(SampleType type, int axis, const std::string& name) {
  require(name.size() <= 1, "argument 'axis_name' is '", name, "', expected one letter");
  const bool named = !name.empty() && std::ssize(type.layout) == type.rank;
  type.layout = named ? type.layout.insert(axis, name) : "";
  ++type.rank;
  validate(type);
  return type;
}

Shape with_axis(const Shape& shape, int axis, int64_t extent) {
  Shape result(std::span(shape.begin(), axis));
  result.push_back(extent);
  for (int k = axis; k < shape.rank(); ++k) result.push_back(shape[k]);
  return result;
}

}  // namespace feedline::tensor
