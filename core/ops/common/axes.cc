#include "ops/common/axes.h"

namespace feedline {
namespace {

void add_once(Shape& axes, int axis, const char* argument) {
  require(std::ranges::count(axes, axis) == 0, "argument '", argument, "' lists axis ", axis,
          " twice");
  axes.push_back(axis);
}

}  // namespace

ArgSpec axis_arg(const char* doc, std::optional<Value> default_value) {
  return {.name = "axis",
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = std::move(default_value),
          .min = -kMaxRank,
          .max = kMaxRank - 1};
}

ArgSpec axes_arg(const char* name, const char* doc, bool per_sample) {
  return integers_arg(name, doc, -kMaxRank, kMaxRank - 1, per_sample);
}

std::string axis_name_of(const Args& args) {
  std::string name = text_of(args, "axis_name");
  require(name.size() <= 1, "argument 'axis_name' is '", name, "', expected one letter");
  return name;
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

void check_pixels(const RunContext& ctx, const Shape& shape, std::string_view layout) {
  const size_t y = layout.find('H');
  const size_t x = layout.find('W');
  if (y == std::string_view::npos || x == std::string_view::npos) return;
  ctx.check_pixels(shape[static_cast<int>(y)], shape[static_cast<int>(x)]);
}

SampleType with_axis(SampleType type, int axis, const std::string& name) {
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

}  // namespace feedline
