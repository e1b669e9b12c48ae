// The edits that make a pixel from other pixels: sharpening, blurring and warping.
#pragma once

#include <cmath>

#include "ops/photo/pass.h"

namespace feedline::photo {

// An image whose edge pixels repeat outside it.
struct Source {
  Frame frame;
  const uint8_t* image;

  FDL_HOST_DEVICE Pixel at(int x, int y) const {
    x = std::min(std::max(x, 0), frame.width - 1);
    y = std::min(std::max(y, 0), frame.height - 1);
    return frame.load(image, y * frame.width + x);
  }

  template <class Number>
  FDL_HOST_DEVICE bool contains(Number x, Number y) const {
    return x >= 0 && x < frame.width && y >= 0 && y < frame.height;
  }
};

// Moves away from a smoothed image, in which a pixel counts five times and its neighbours once.
// The outermost pixels stay as they are.
FDL_HOST_DEVICE inline Pixel sharpen(const Source& source, int x, int y, float factor) {
  Pixel pixel = source.at(x, y);
  if (!source.contains(x - 1, y - 1) || !source.contains(x + 1, y + 1)) return pixel;
  Pixel sum = {};
  for (int row = y - 1; row <= y + 1; ++row) {
    for (int column = x - 1; column <= x + 1; ++column) {
      const Pixel near = source.frame.load(source.image, row * source.frame.width + column);
      for (int c = 0; c < 3; ++c) sum[c] += near[c];
    }
  }
  for (int c = 0; c < 3; ++c) pixel[c] = blend((sum[c] + 4 * pixel[c] + 6) / 13, pixel[c], factor);
  return pixel;
}

// The mean of a line of 2 * radius + 1 pixels, whose ends may be parts of pixels.
FDL_HOST_DEVICE inline Pixel blur(const Source& source, int x, int y, Step step) {
  constexpr uint32_t kOne = 1 << 24;
  const int reach = static_cast<int>(step.amount) + 1;
  const auto inner_weight = static_cast<uint32_t>(kOne / (2 * step.amount + 1));
  const uint32_t end_weight = (kOne - (2 * reach - 1) * inner_weight) / 2;
  uint32_t sums[3] = {kOne / 2, kOne / 2, kOne / 2};
  for (int k = -reach; k <= reach; ++k) {
    const bool across = step.action == Action::kBlurAcross;
    const Pixel near = source.at(across ? x + k : x, across ? y : y + k);
    const uint32_t weight = k == -reach || k == reach ? end_weight : inner_weight;
    for (int c = 0; c < 3; ++c) sums[c] += weight * near[c];
  }
  Pixel mean;
  for (int c = 0; c < 3; ++c) mean[c] = static_cast<int>(sums[c] >> 24);
  return mean;
}

// A coordinate, as the last pixel whose centre is not beyond it and the distance from there.
struct Between {
  FDL_HOST_DEVICE explicit Between(double coordinate) {
    const double whole = std::floor(coordinate - 0.5);
    pixel = static_cast<int>(whole);
    fraction = static_cast<float>(coordinate - 0.5 - whole);
  }

  int pixel;
  float fraction;
};

// The line through two values, or Pillow's cubic through the middle two of four. Written with
// differences, so that equal values give exactly that value, which truncation then leaves alone.
template <int Taps>
FDL_HOST_DEVICE float curve_at(const float (&v)[Taps], float t) {
  if constexpr (Taps == 2) {
    return v[0] + (v[1] - v[0]) * t;
  } else {
    const float rise = v[1] - v[0];
    const float cubic = rise + (v[3] - v[2]);
    return v[1] + t * ((v[2] - v[0]) + t * (t * cubic - (cubic + rise)));
  }
}

template <int Taps>
FDL_HOST_DEVICE Pixel interpolate(const Source& source, Between x, Between y) {
  constexpr int kBefore = Taps / 2 - 1;
  float columns[3][Taps];
  for (int j = 0; j < Taps; ++j) {
    float rows[3][Taps];
    for (int k = 0; k < Taps; ++k) {
      const Pixel near = source.at(x.pixel - kBefore + k, y.pixel - kBefore + j);
      for (int c = 0; c < 3; ++c) rows[c][k] = static_cast<float>(near[c]);
    }
    for (int c = 0; c < 3; ++c) columns[c][j] = curve_at(rows[c], x.fraction);
  }
  Pixel pixel;
  for (int c = 0; c < 3; ++c) pixel[c] = truncated_level(curve_at(columns[c], y.fraction));
  return pixel;
}

// As torchvision warps tensors: the edge is soft, and the result is rounded.
FDL_HOST_DEVICE inline Pixel interpolate_softly(const Source& source, Between x, Between y,
                                                const Edit& edit) {
  float sums[3] = {};
  float inside = 0;
  for (int j = 0; j < 2; ++j) {
    for (int k = 0; k < 2; ++k) {
      if (!source.contains(x.pixel + k, y.pixel + j)) continue;
      const float weight =
          (k == 0 ? 1 - x.fraction : x.fraction) * (j == 0 ? 1 - y.fraction : y.fraction);
      const Pixel near = source.at(x.pixel + k, y.pixel + j);
      for (int c = 0; c < 3; ++c) sums[c] += weight * static_cast<float>(near[c]);
      inside += weight;
    }
  }
  Pixel pixel;
  for (int c = 0; c < 3; ++c) {
    const float fill = edit.fill[c];
    if (edit.step.action == Action::kWarpOverFill) sums[c] = (sums[c] - fill) * inside + fill;
    pixel[c] = truncated_level(sums[c] + 0.5F);
  }
  return pixel;
}

// `action` is the edit's. A caller that passes a constant gets only that action's code.
FDL_HOST_DEVICE inline Pixel make_pixel(Action action, const Edit& edit, const Source& source,
                                        int x, int y) {
  if (action == Action::kSharpness) return sharpen(source, x, y, edit.step.amount);
  if (action <= Action::kBlurDown) return blur(source, x, y, edit.step);

  const double from_x = edit.map[0] * (x + 0.5) + edit.map[1] * (y + 0.5) + edit.map[2];
  const double from_y = edit.map[3] * (x + 0.5) + edit.map[4] * (y + 0.5) + edit.map[5];
  const Pixel fill = {{edit.fill[0], edit.fill[1], edit.fill[2]}};
  if (action >= Action::kWarpOverBlack) {
    const bool is_near = from_x > -1 && from_x < source.frame.width + 1.0 && from_y > -1 &&
                         from_y < source.frame.height + 1.0;
    return is_near ? interpolate_softly(source, Between(from_x), Between(from_y), edit) : fill;
  }
  if (!source.contains(from_x, from_y)) return fill;
  if (action == Action::kWarpNearest) {
    return source.at(static_cast<int>(from_x), static_cast<int>(from_y));
  }
  return action == Action::kWarpLinear ? interpolate<2>(source, Between(from_x), Between(from_y))
                                       : interpolate<4>(source, Between(from_x), Between(from_y));
}

}  // namespace feedline::photo
