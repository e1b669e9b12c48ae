// One step in editing an image of bytes, and the arithmetic of the steps that look at one pixel.
// It rounds where Pillow does, and so gives Pillow's bytes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/host_device.h"

namespace feedline::photo {

// The predicates below depend on this order.
enum class Action : uint8_t {
  kNone,
  // These map each level by itself.
  kInvert,
  kPosterize,
  kSolarize,
  kSolarizeAdd,
  kBrightness,
  // These map a pixel's channels together.
  kSaturation,
  kHue,
  // These map each level by a table that follows from the image's histogram.
  kContrast,
  kAutocontrast,
  kEqualize,
  // These read other pixels than the one that they make.
  kSharpness,
  kBlurAcross,
  kBlurDown,
  kWarpNearest,
  kWarpLinear,
  kWarpCubic,
  kWarpOverBlack,  // Linear, with black all around the image.
  kWarpOverFill,   // The same, and then faded into the fill by how much of it was outside.
};

FDL_HOST_DEVICE inline bool maps_levels(Action action) { return action <= Action::kBrightness; }
FDL_HOST_DEVICE inline bool maps_pixels(Action action) { return action <= Action::kHue; }
FDL_HOST_DEVICE inline bool reads_neighbours(Action action) { return action >= Action::kSharpness; }
FDL_HOST_DEVICE inline bool needs_histogram(Action action) {
  return !maps_pixels(action) && !reads_neighbours(action);
}

struct Step {
  Action action = Action::kNone;
  float amount = 0;  // A factor, a threshold, a radius, or a number of bits or levels.
};

struct Edit {
  Step step;
  // Of a warp: the input's x and then its y, each from an output pixel's centre as (x, y, 1).
  double map[6] = {};
  uint8_t fill[3] = {};
};

// A gray pixel has three equal levels.
struct Pixel {
  int levels[3];

  FDL_HOST_DEVICE int& operator[](int channel) { return levels[channel]; }
  FDL_HOST_DEVICE int operator[](int channel) const { return levels[channel]; }
};

FDL_HOST_DEVICE inline int truncated_level(float value) {
  return std::min(std::max(static_cast<int>(value), 0), 255);
}

// A factor of 0 gives `base`, and 1 gives `level`. It must lie within a million of zero.
FDL_HOST_DEVICE inline int blend(int base, int level, float factor) {
  return truncated_level(static_cast<float>(base) + factor * static_cast<float>(level - base));
}

// The weights of ITU-R 601, in 16 bits.
FDL_HOST_DEVICE inline int gray_of(const Pixel& pixel) {
  return (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16;
}

FDL_HOST_DEVICE inline int map_level(Step step, int level) {
  switch (step.action) {
    case Action::kInvert:
      return 255 - level;
    case Action::kPosterize:
      return level & (0xFF00 >> static_cast<int>(step.amount));
    case Action::kSolarize:
      return level < static_cast<int>(step.amount) ? level : 255 - level;
    case Action::kSolarizeAdd:
      return level < 128 ? std::min(level + static_cast<int>(step.amount), 255) : level;
    case Action::kBrightness:
      return blend(0, level, step.amount);
    default:
      return level;
  }
}

// Goes through HSV in bytes, where a whole turn is 255, and adds `shift` to the hue modulo 256. One
// step of hue is worth six levels, so each float and double here is where Pillow has one.
FDL_HOST_DEVICE inline Pixel shift_hue(const Pixel& pixel, int shift) {
  const int top = std::max(std::max(pixel[0], pixel[1]), pixel[2]);
  const int range = top - std::min(std::min(pixel[0], pixel[1]), pixel[2]);
  if (range == 0) return pixel;
  const auto share = [](int part, int whole) {
    return static_cast<float>(part) / static_cast<float>(whole);
  };

  // The strongest channel names a third of the circle, and the other two pull to either side.
  const int third = pixel[0] == top ? 0 : pixel[1] == top ? 1 : 2;
  const int next = third == 0 ? pixel[1] : third == 1 ? pixel[2] : pixel[0];
  const int previous = third == 0 ? pixel[2] : third == 1 ? pixel[0] : pixel[1];
  const auto sixths =
      static_cast<float>(2.0 * third + share(top - previous, range) - share(top - next, range));
  const double turns = sixths * (1.0 / 6);
  const auto turn = static_cast<float>(turns < 0 ? turns + 1 : turns);
  const int hue = (static_cast<int>(turn * 255.0) + shift) & 255;
  const float saturation = share(static_cast<int>(share(range, top) * 255.0), 255);

  const int sixth = hue * 6 / 255;
  const float along = share(hue * 6 % 255, 255);
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is slow.
  const auto dimmed = [&](double by) { return static_cast<int>(top * (1 - by) + 0.5); };
  const int low = dimmed(saturation);
  const int middle = dimmed(sixth % 2 == 1 ? saturation * along : saturation * (1.0 - along));
  // Each channel is at the top for two sixths, falls, is low for two, and rises.
  const auto level = [&](int phase) {
    return phase == 0 || phase == 5 ? top : phase == 2 || phase == 3 ? low : middle;
  };
  return {{level(sixth % 6), level((sixth + 4) % 6), level((sixth + 2) % 6)}};
}

FDL_HOST_DEVICE inline Pixel map_pixel(Step step, Pixel pixel) {
  if (step.action == Action::kHue) return shift_hue(pixel, static_cast<int>(step.amount));
  if (step.action == Action::kSaturation) {
    const int gray = gray_of(pixel);
    for (int& level : pixel.levels) level = blend(gray, level, step.amount);
  } else {
    for (int& level : pixel.levels) level = map_level(step, level);
  }
  return pixel;
}

}  // namespace feedline::photo
