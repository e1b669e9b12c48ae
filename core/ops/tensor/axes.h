// Arguments that name axes or give shapes, and the layouts that result.
#pragma once

#include "op/run_context.h"

namespace feedline::tensor {

// Bounds coordinates, so that doubles hold their sums exactly.
constexpr double kLargestIndex = 0x1p52;

// An integer for each of up to kMaxRank axes.
ArgSpec integers_arg(const char* name, const char* doc, double min, double max, bool per_sample);

ArgSpec axes_arg(const char* name, const char* doc, bool per_sample = false);
ArgSpec text_arg(const char* name, const char* doc);

// Throws if more than one of the arguments is given.
void at_most_one_of(const GivenArgs& given, std::initializer_list<const char*> names);

// Empty if the argument is absent.
std::string text_of(const Args& args, std::string_view name);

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

// How many values a list has, which must be the same for all samples. Unknown without samples.
std::optional<int> common_count(RunContext& ctx, const std::function<size_t(int64_t)>& count_of,
                                const char* what);
std::optional<int> common_count(RunContext& ctx, const char* argument);

// An input of coordinates, which is in host memory, for one sample.
std::vector<double> coordinates_of(const Batch& batch, int64_t sample, const char* input);

// The layout of those inputs, from `first` on, that have one. One of a lower rank must be its end.
std::string common_layout(const RunContext& ctx, size_t first = 0);

// The axis C, or else the last.
int channel_axis(const SampleType& type);

Shape shape_from(std::span<const double> extents);

// With a new axis. The layout is dropped if that has no name or the others have none.
SampleType with_axis(SampleType type, int axis, const std::string& name);
Shape with_axis(const Shape& shape, int axis, int64_t extent);

}  // namespace feedline::tensor
