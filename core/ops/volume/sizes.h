// The sizes and regions that the arguments of `resize` and `tensor_resize` describe, for any number
// of axes. Sizes are worked out as fractions, and rounded last.
#pragma once

#include <optional>
#include <vector>

#include "ops/image/window.h"

namespace feedline {

// What becomes of one axis.
struct ResizedAxis {
  double start = 0;  // The part of the input that the output shows. It may reach beyond the ends.
  double end = 0;
  int64_t size = 0;  // Of the output.
  bool reversed = false;
  std::optional<WindowAxis> kept = {};  // If only this part of those `size` positions is made.

  AxisMove move() const;
};

// Throws unless the region is not empty, and stays near an axis of this extent.
void check_region(double start, double end, int64_t extent);

class ExactSizing {
 public:
  explicit ExactSizing(const RunContext& ctx);

  // `extents` are those of the axes to resize, and none is 0.
  std::vector<ResizedAxis> operator()(int64_t sample, const Shape& extents) const;

 private:
  // 0 where there is none, and negative where the axis is flipped.
  std::vector<double> wanted_sizes(int64_t sample, const Shape& extents) const;
  std::vector<ResizedAxis> regions(int64_t sample, const Shape& extents) const;
  double rounded(double size) const;

  const char* size_name_ = "size";
  Numbers size_;
  Numbers scales_;
  std::array<Numbers, 3> sides_;  // z, y and x.
  Numbers limit_;
  Numbers roi_start_;
  Numbers roi_end_;
  Numbers alignment_;
  std::string mode_;
  std::string rounding_;
  bool roi_relative_;
  bool keeps_scale_;
};

}  // namespace feedline
