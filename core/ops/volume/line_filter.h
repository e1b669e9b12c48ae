// A linear filter along one axis of a tensor, as a table with a row for each output position.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/filters/border.h"

namespace feedline {

// The neighbouring input positions that make one output position.
struct LineTaps {
  int32_t first;
  int32_t count;
  int64_t first_weight;
};

// The border is folded into the weights, so that no loop over elements has a case for it.
class LineFilter {
 public:
  // `extent` is the input's, from 1 to 2^30. The border is not a constant.
  LineFilter(int axis, int64_t extent, filters::Border border)
      : axis_(axis), extent_(extent), border_(border) {}

  // The next output position weighs the input from `first` on, which may lie beyond its ends.
  void add(int64_t first, std::span<const double> weights);

  int axis() const { return axis_; }
  int64_t in_extent() const { return extent_; }
  int64_t out_extent() const { return std::ssize(taps_); }
  const std::vector<LineTaps>& taps() const { return taps_; }
  const std::vector<double>& weights() const { return weights_; }
  bool changes_nothing() const;

 private:
  int64_t inside(int64_t position) const;

  int axis_;
  int64_t extent_;
  filters::Border border_;
  std::vector<LineTaps> taps_;
  std::vector<double> weights_;
  std::vector<double> folded_;  // Scratch for `add`.
};

}  // namespace feedline
