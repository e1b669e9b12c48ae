// What the colour operators share: their maps, their arguments, and running a batch.
#pragma once

#include <functional>

#include "op/run_context.h"
#include "ops/augment/recolor.h"

namespace feedline {

// The ITU-R 601 weights of red, green and blue in gray.
constexpr double kLuma[] = {0.299, 0.587, 0.114};

// An affine map of colours. A row has three factors and an offset; a gray level is channel 0.
struct ColorMap {
  // Multiplies each channel by `factor`, then adds `offset`.
  static ColorMap uniform(double factor, double offset = 0);
  static ColorMap contrast(double factor, double center);
  static ColorMap swap_red_and_blue();

  // This map after `first`.
  ColorMap operator*(const ColorMap& first) const;
  ColorMap inverse() const;

  double rows[3][4];
};

// The level of white: an integer type's largest value, and 1 for the others.
double white_level(DType dtype);

// Half way to white, rounded up for integers: 128 for uint8.
double middle_level(DType dtype);

// From RGB to "rgb", "bgr", "gray" or "ycbcr", for pixels of this type.
ColorMap from_rgb(const std::string& space, DType dtype);

// Its bounds keep the arithmetic on bytes finite.
ArgSpec factor_arg(const char* name, const char* doc, double default_value = 1);
ArgSpec brightness_arg();
ArgSpec contrast_arg();

using MapOfSample = std::function<ColorMap(int64_t)>;

// Maps the pixels of images, which must have `counts.in` channels.
void recolor_pixels(RunContext& ctx, ChannelCounts counts, const MapOfSample& map_of);

// The same between two batches of images that are where the operator runs. Counts of 1 also serve
// for interleaved images with any number of channels, which are then all treated alike.
void recolor_into(RunContext& ctx, const Batch& input, const Batch& output, ChannelCounts counts,
                  const MapOfSample& map_of);

}  // namespace feedline
