// What `rotate` and `warp_affine` share: their arguments, and running a batch.
#pragma once

#include <functional>

#include "op/run_context.h"
#include "ops/image/image.h"
#include "ops/image/matrix.h"

namespace feedline {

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

// Whether its entries are within the range of a float.
bool in_range(const AffineMap& map);

// Throws if there is none. `why` ends the sentence "... which it needs as".
AffineMap inverse_of(const AffineMap& map, const char* why);

// Adds the images, and then the matrices.
void warp_images(RunContext& ctx, const Warping& warping);

}  // namespace feedline
