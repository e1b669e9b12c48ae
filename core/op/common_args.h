// Kinds of argument that operators of every family have: their specs, and reading their values.
#pragma once

#include "op/run_context.h"

namespace feedline {

// Bounds coordinates, so that doubles hold their sums exactly.
constexpr double kLargestIndex = 0x1p52;

// An integer for each of up to kMaxRank axes.
ArgSpec integers_arg(const char* name, const char* doc, double min, double max, bool per_sample);

ArgSpec text_arg(const char* name, const char* doc);
ArgSpec dtype_arg(const char* doc, std::optional<Value> default_value = std::nullopt);

// Empty if the argument is absent.
std::string text_of(const Args& args, std::string_view name);

// How many values a list has, which must be the same for all samples. Unknown without samples.
std::optional<int> common_count(RunContext& ctx, const std::function<size_t(int64_t)>& count_of,
                                const char* what);
std::optional<int> common_count(RunContext& ctx, const char* argument);

// An input of coordinates, which is in host memory, for one sample.
std::vector<double> coordinates_of(const Batch& batch, int64_t sample, const char* input);

Shape shape_from(std::span<const double> extents);

}  // namespace feedline
