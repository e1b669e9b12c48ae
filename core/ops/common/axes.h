// Arguments that name axes, and the layouts that result.
#pragma once

#include "op/common_args.h"
#include "op/run_context.h"

namespace feedline {

// The argument `axis`.
ArgSpec axis_arg(const char* doc, std::optional<Value> default_value = std::nullopt);

ArgSpec axes_arg(const char* name, const char* doc, bool per_sample = false);

// The argument `axis_name`: one letter, or empty if it is absent.
std::string axis_name_of(const Args& args);

// Counted from the front, whether or not it is negative.
int axis_at(int64_t axis, int rank, const char* argument);

// These refuse an axis that is given twice. A Shape serves as the list.
Shape axes_at(std::span<const double> axes, int rank, const char* argument);
Shape axes_named(std::string_view names, std::string_view layout, const char* argument);

// The arguments `axis_names` and `axes`.
class ChosenAxes {
 public:
  ChosenAxes(const RunContext& ctx, const SampleType& type);

  // Empty if neither argument lists any.
  Shape of(int64_t sample) const;
  Shape or_all(int64_t sample) const;

 private:
  Numbers axes_;
  Shape named_;
  int rank_;
};

// The layout of those inputs, from `first` on, that have one. One of a lower rank must be its end.
std::string common_layout(const RunContext& ctx, size_t first = 0);

// The axis C, or else the last.
int channel_axis(const SampleType& type);

// Applies the option `max_pixels` to an output sample, if its layout has H and W.
void check_pixels(const RunContext& ctx, const Shape& shape, std::string_view layout);

// With a new axis. The layout is dropped if that has no name or the others have none.
SampleType with_axis(SampleType type, int axis, const std::string& name);
Shape with_axis(const Shape& shape, int axis, int64_t extent);

}  // namespace feedline
