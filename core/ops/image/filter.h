// Which input pixels make each output pixel of a resized axis, and with what weights. The
// arithmetic is ordered so that it rounds as Pillow's does, on the CPU and the GPU alike.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>
#include <vector>

#include "base/host_device.h"

namespace feedline {

enum class Filter : uint8_t { kNearest, kLinear, kCubic, kLanczos3, kGaussian };

// A filter is 0 beyond this distance.
FDL_HOST_DEVICE constexpr double radius_of(Filter filter) {
  return filter == Filter::kGaussian ? 1 : static_cast<int>(filter);
}

// Weights for 8-bit pixels are fixed-point. This leaves a 32-bit sum room for sign and overshoot.
constexpr int kWeightBits = 22;

struct AxisMap {
  double start;    // Where the output's first pixel begins, in input pixels.
  double step;     // Input pixels per output pixel.
  double stretch;  // Of the filter: above 1 when antialiasing.
  int32_t first;   // The input pixels that may be read are those from `first` up to `last`.
  int32_t last;
  int32_t begin;  // The output pixels that are made are `size` from this one on, before reversal.
  int32_t size;
  Filter filter;
  bool reversed;

  FDL_HOST_DEVICE double support() const { return radius_of(filter) * stretch; }

  // The room for each output pixel in a table of weights.
  FDL_HOST_DEVICE int64_t most_taps() const {
    return std::min<int64_t>(2 * static_cast<int64_t>(std::ceil(support())) + 1, last - first);
  }

  FDL_HOST_DEVICE double centre_of(int32_t pixel) const {
    return start + (begin + pixel + 0.5) * step;
  }

  // The same pixels as `count` of this map's from `from` on, read from less of the input.
  AxisMap part(int64_t from, int64_t count) const {
    AxisMap map = *this;
    map.begin += static_cast<int32_t>(reversed ? size - from - count : from);
    map.size = static_cast<int32_t>(count);
    const double low = map.centre_of(0) - support() - 1;
    const double high = map.centre_of(map.size - 1) + support() + 2;
    map.first = static_cast<int32_t>(std::clamp<double>(low, first, last - 1));
    map.last = static_cast<int32_t>(std::clamp<double>(high, map.first + 1, last));
    return map;
  }
};

// The input pixels of one output pixel, counted from the map's `first`.
struct alignas(8) Taps {
  int32_t first;
  int32_t count;
};

// sin(pi x) / (pi x), by its series: the C library's and CUDA's sines differ in the last bit.
FDL_HOST_DEVICE inline double sinc(double x) {
  if (x == 0) return 1;
  const double whole = std::rint(x);
  const double angle = (x - whole) * std::numbers::pi;
  double series = 1;
  for (int n = 20; n > 0; n -= 2) series = 1 - series * angle * angle * (1.0 / (n * (n + 1)));
  return (static_cast<int>(whole) % 2 == 0 ? series : -series) * (x - whole) / x;
}

// exp(-4 x^2) for x up to 1, by its series too.
FDL_HOST_DEVICE inline double bell(double x) {
  double series = 1;
  for (int n = 30; n > 0; --n) series = 1 + series * 4 * x * x * (1.0 / n);
  return 1 / series;
}

FDL_HOST_DEVICE inline double filter_at(Filter filter, double offset) {
  const double x = std::abs(offset);
  if (x >= radius_of(filter)) return 0;
  if (filter == Filter::kLinear) return 1 - x;
  if (filter == Filter::kLanczos3) return sinc(x) * sinc(x / 3);
  if (filter == Filter::kGaussian) return bell(x);
  // Keys's cubic with a = -1/2.
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
}

template <class Weight>
FDL_HOST_DEVICE Weight to_weight(double weight) {
  if constexpr (std::is_integral_v<Weight>) {
    return static_cast<Weight>(weight * (1 << kWeightBits) + std::copysign(0.5, weight));
  } else {
    return weight;
  }
}

template <class Weight>
FDL_HOST_DEVICE Taps weigh_pixel(const AxisMap& map, int32_t pixel, Weight* weights) {
  const double centre = map.centre_of(pixel);
  if (centre < map.first || centre > map.last) {  // Beyond the image, its edge repeats.
    weights[0] = to_weight<Weight>(1);
    return {centre < map.first ? 0 : map.last - 1 - map.first, 1};
  }
  const auto edge = [&](double at) {
    return static_cast<int32_t>(std::clamp<double>(at + 0.5, map.first, map.last));
  };
  const int32_t first = std::min(edge(centre - map.support()), map.last - 1);
  const int32_t count = std::max(edge(centre + map.support()) - first, 1);
  const double shrink = 1 / map.stretch;
  const auto raw = [&](int32_t k) {
    return filter_at(map.filter, (first + k - centre + 0.5) * shrink);
  };
  double total = 0;
  for (int32_t k = 0; k < count; ++k) total += raw(k);
  for (int32_t k = 0; k < count; ++k) {
    weights[k] = to_weight<Weight>(total != 0 ? raw(k) / total : 1.0 / count);
  }
  return {first - map.first, count};
}

// Fills `map.size` taps and as many rows of `most_taps` weights, when each of the workers calls it.
template <class Weight>
FDL_HOST_DEVICE void fill_table(const AxisMap& map, Taps* taps, Weight* weights, int worker = 0,
                                int workers = 1) {
  const int64_t pitch = map.most_taps();
  const auto place = [&](int32_t pixel) { return map.reversed ? map.size - 1 - pixel : pixel; };
  if (map.filter != Filter::kNearest) {
    for (int32_t pixel = worker; pixel < map.size; pixel += workers) {
      taps[place(pixel)] = weigh_pixel(map, pixel, weights + place(pixel) * pitch);
    }
  } else if (worker == 0) {
    // Pillow adds up the steps, and the rounding errors decide where a centre falls on an edge.
    double centre = map.start + map.step * 0.5;
    for (int32_t pixel = 0; pixel < map.begin; ++pixel) centre += map.step;
    for (int32_t pixel = 0; pixel < map.size; ++pixel, centre += map.step) {
      const double inside = std::clamp<double>(centre, map.first, map.last - 1);
      taps[place(pixel)] = {static_cast<int32_t>(inside) - map.first, 1};
      weights[place(pixel) * pitch] = to_weight<Weight>(1);
    }
  }
}

// The table of one axis, on the host.
template <class Weight>
class AxisTable {
 public:
  explicit AxisTable(const AxisMap& map)
      : pitch_(map.most_taps()), taps_(map.size), weights_(map.size * pitch_) {
    fill_table(map, taps_.data(), weights_.data());
  }

  Taps taps(int64_t pixel) const { return taps_[pixel]; }
  const Weight* weights(int64_t pixel) const { return &weights_[pixel * pitch_]; }

 private:
  int64_t pitch_;
  std::vector<Taps> taps_;
  std::vector<Weight> weights_;
};

}  // namespace feedline
