// What `rotate` and `warp_affine` share: their arguments, and running a batch.
#pragma once

#include <array>
#include <functional>

#include "op/run_context.h"
#include "ops/image/image.h"

namespace feedline {

// The rows that give x and y from (x, y, 1), where (0, 0) is the corner of the first pixel.
using AffineMap = std::array<double, 6>;

struct Canvas {
  int64_t height;
  int64_t width;
};

// `size`, `interp_type`, `fill_value` and `dtype`.
std::vector<ArgSpec> warping_args();

struct Warping {
  // The output's size, unless the argument `size` gives it.
  std::function<Canvas(int64_t sample, Canvas input)> canvas;
  // From the output to the input. Its entries are within the range of a float.
  std::function<AffineMap(int64_t sample, Canvas input, Canvas output)> map;
};

void warp_images(RunContext& ctx, const Warping& warping);

}  // namespace feedline
