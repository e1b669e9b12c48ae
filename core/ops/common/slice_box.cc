#include "ops/common/slice_box.h"

#include <algorithm>
#include <cmath>

#include "ops/common/axes.h"
#include "ops/common/mistakes.h"
#include "ops/common/roi_box.h"

namespace feedline {
namespace {

ArgSpec absolute_arg(const char* name, const char* doc, double min = -kLargestIndex) {
  return integers_arg(name, doc, min, kLargestIndex, /*per_sample=*/true);
}

ArgSpec relative_arg(const char* name, const char* doc, double min = -kLargestIndex) {
  ArgSpec spec = absolute_arg(name, doc, min);
  spec.type = ArgType::kFloat;
  return spec;
}

// One corner of the box, or its size, from whichever argument or input gives it.
class Coordinates {
 public:
  Coordinates(const RunContext& ctx, std::initializer_list<const char*> arguments,
              size_t input = SIZE_MAX, const char* normalized = "") {
    if (input < ctx.num_inputs()) {
      input_ = &ctx.input(input);
      name_ = input == 1 ? "anchor" : "extents";
      relative_ = is_floating(input_->dtype()) && ctx.args().flag(normalized);
    }
    for (const char* name : arguments) {
      if (!ctx.args().has(name) && ctx.per_sample(name) == nullptr) continue;
      numbers_ = ctx.numbers(name);
      name_ = name;
      relative_ = std::string_view(name).starts_with("rel_");
    }
  }

  bool is_given() const { return *name_ != 0; }
  bool is_end() const { return std::string_view(name_).ends_with("end"); }

  // In elements, not yet rounded. Empty if nothing gives them.
  std::vector<double> of(int64_t sample, const Shape& shape, const Shape& axes) const {
    std::vector<double> values;
    if (input_ != nullptr) {
      values = coordinates_of(*input_, sample, name_);
    } else if (numbers_) {
      const std::span<const double> list = numbers_.list(sample);
      values.assign(list.begin(), list.end());
    } else {
      return values;
    }
    require(std::ssize(values) == axes.rank(), "'", name_, "' has ", values.size(),
            " values, expected one for each of the axes ", axes, "; see ",
            std::string_view(name_).find("roi_") != std::string_view::npos
                ? "'roi_axes'"
                : "'axes' and 'axis_names'");
    for (int k = 0; relative_ && k < axes.rank(); ++k) {
      values[k] *= static_cast<double>(shape[static_cast<int>(axes[k])]);
      require(std::abs(values[k]) <= kLargestIndex, "'", name_, "' is too large");
    }
    return values;
  }

 private:
  const char* name_ = "";
  Numbers numbers_;
  const Batch* input_ = nullptr;
  bool relative_ = false;
};

Shape default_axes(const SampleType& type) {
  if (type.rank == 1) return {0};
  const std::string& layout = type.layout;
  require(type.rank > 0, "the samples are scalars, which have no axis to slice");
  if (layout.empty()) return {1, 0};
  require(layout.find('W') != std::string::npos && layout.find('H') != std::string::npos,
          "the layout '", layout, "' lacks W or H, so 'axes' or 'axis_names' is required");
  return axes_named("WH", layout, "axis_names");
}

int64_t nearest(double coordinate) { return static_cast<int64_t>(std::floor(coordinate + 0.5)); }

std::vector<SliceSpan> spans_between(const Coordinates& starts, const Coordinates& ends,
                                     int64_t sample, const Shape& shape, const Shape& axes) {
  const std::vector<double> from = starts.of(sample, shape, axes);
  const std::vector<double> to = ends.of(sample, shape, axes);
  std::vector<SliceSpan> spans;
  spans.reserve(axes.rank());
  for (int k = 0; k < axes.rank(); ++k) {
    const auto axis = static_cast<int>(axes[k]);
    const double exact = from.empty() ? 0 : from[k];
    const int64_t start = nearest(exact);
    const int64_t end =
        to.empty() ? std::max(shape[axis], start) : nearest(ends.is_end() ? to[k] : exact + to[k]);
    require(start <= end, "the box ends at ", end, " on axis ", axis, ", before its start at ",
            start);
    spans.push_back({axis, start, end});
  }
  return spans;
}

}  // namespace

InputSpec anchor_input() {
  return {.name = "anchor", .doc = "Where the box starts.", .optional = true, .on_host = true};
}

InputSpec extents_input() {
  return {.name = "extents",
          .doc = "The shape of the box; needed with `anchor`.",
          .optional = true,
          .on_host = true};
}

std::vector<ArgSpec> slice_box_args() {
  return {axes_arg("axes",
                   "The axes that the coordinates are for. Without this and `axis_names` they "
                   "are W and H, or 1 and 0 if there is no layout, or the only axis.",
                   /*per_sample=*/true),
          text_arg("axis_names", "The same by their letters, which overrides `axes`."),
          absolute_arg("start", "The first element; by default 0."),
          relative_arg("rel_start", "The start, as a share of the sample's extent."),
          absolute_arg("end", "One past the last element; by default the sample's end."),
          relative_arg("rel_end", "The end, as a share of the sample's extent."),
          absolute_arg("shape", "The extents of the box, in place of an end.", 0),
          relative_arg("rel_shape", "The shape, as a share of the sample's extent.", 0),
          {.name = "normalized_anchor",
           .type = ArgType::kBool,
           .doc = "An `anchor` of floats is relative. Integers never are.",
           .default_value = true},
          {.name = "normalized_shape",
           .type = ArgType::kBool,
           .doc = "The same for `extents`.",
           .default_value = true}};
}

void check_slice_box_args(const GivenArgs& given) {
  require(given.num_inputs != 2, "the input 'anchor' needs the input 'extents' too");
  warn_if_axes_are_overridden(given);
  given.at_most_one_of({"start", "rel_start"});
  given.at_most_one_of({"end", "rel_end", "shape", "rel_shape"});
  for (const char* name : {"start", "rel_start", "end", "rel_end", "shape", "rel_shape"}) {
    require(given.num_inputs == 1 || !given.has(name), "argument '", name,
            "' cannot be combined with the inputs 'anchor' and 'extents'");
  }
}

SliceBox slice_box(const RunContext& ctx, const SampleType& type) {
  return [type, chosen = ChosenAxes(ctx, type),
          starts = Coordinates(ctx, {"start", "rel_start"}, 1, "normalized_anchor"),
          ends = Coordinates(ctx, {"end", "rel_end", "shape", "rel_shape"}, 2, "normalized_shape")](
             int64_t i, const Shape& shape) {
    Shape axes = chosen.of(i);
    if (axes.rank() == 0) axes = default_axes(type);
    return spans_between(starts, ends, i, shape, axes);
  };
}

std::vector<ArgSpec> roi_box_args() {
  return {absolute_arg("roi_start", "Where the region to read starts; by default at 0."),
          relative_arg("rel_roi_start", "The start, as a share of the array's extent."),
          absolute_arg("roi_end", "One past the region's end; by default the array's end."),
          relative_arg("rel_roi_end", "The end, as a share of the array's extent."),
          absolute_arg("roi_shape", "The region's extents, in place of an end.", 0),
          relative_arg("rel_roi_shape", "Those extents, as a share of the array's.", 0),
          axes_arg("roi_axes", "The axes that the region's values are for; by default all.")};
}

void check_roi_box_args(const GivenArgs& given) {
  given.at_most_one_of({"roi_start", "rel_roi_start"});
  given.at_most_one_of({"roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape"});
  const auto is_coordinate = [](const std::string& name) {
    return name.find("roi_") != std::string::npos && name != "roi_axes";
  };
  if (std::ranges::any_of(given.names, is_coordinate)) return;
  for (const char* name : {"roi_axes", "out_of_bounds_policy"}) {
    given.warn_if_given(name, "without a region");
  }
}

SliceBox roi_box(const RunContext& ctx, int rank) {
  const Coordinates starts(ctx, {"roi_start", "rel_roi_start"});
  const Coordinates ends(ctx, {"roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape"});
  if (!starts.is_given() && !ends.is_given()) return {};
  require(rank > 0, "the arrays are scalars, which have no region");
  const Numbers chosen = ctx.numbers("roi_axes");
  Shape axes = chosen ? axes_at(chosen.list(0), rank, "roi_axes") : Shape();
  if (axes.rank() == 0) {
    for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  }
  return [=](int64_t i, const Shape& shape) { return spans_between(starts, ends, i, shape, axes); };
}

}  // namespace feedline
