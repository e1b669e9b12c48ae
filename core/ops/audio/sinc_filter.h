// The low-pass filter that resamples audio: a sinc under a Kaiser window, tabulated by phase.
#pragma once

#include <compare>
#include <cstdint>

#include "base/host_device.h"

namespace feedline {

constexpr double kLargestRateRatio = 4096;

// `up` output frames for each `down` input frames, in lowest terms and below 2^31. Positions are
// computed from these integers, so they never drift.
struct Ratio {
  int64_t up = 1;
  int64_t down = 1;

  auto operator<=>(const Ratio&) const = default;

  int64_t length_from(int64_t frames) const { return div_up(frames * up, down); }
};

// The simplest fraction that a double cannot tell from `out / in`. Throws past the limit.
Ratio ratio_of(double out, double in);

// Taps come in groups of this many. Tap k adds to the running sum k % kTapGroup, so the order of
// the additions is the same for every vector width, and on the GPU.
constexpr int kTapGroup = 8;

FDL_HOST_DEVICE inline float add_group(const float* sums) {
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

struct SincFilter {
  // An output frame's weights lie this share of the way from one row to the next.
  struct Blend {
    int row;
    float share;
  };

  Ratio ratio;
  int groups = 0;  // None if the rate stays as it is.
  int reach = 0;   // The taps before an output frame's position.
  int rows = 0;
  // Output frame n has row n % rows to itself. Otherwise there are too many phases for that, and
  // the rows sample the phases from 0 to 1 evenly.
  bool exact = false;
  // [group][row][tap], so that neighbouring output frames read neighbouring weights.
  const float* weights = nullptr;

  FDL_HOST_DEVICE int taps() const { return groups * kTapGroup; }
  int64_t table_size() const { return int64_t{rows} * taps(); }

  // The input frame under the first tap of an output frame.
  FDL_HOST_DEVICE int64_t start_of(int64_t frame) const {
    return frame * ratio.down / ratio.up - reach;
  }

  // `phase` is how far an output frame lies past an input frame, in units of 1 / up.
  FDL_HOST_DEVICE Blend blend_at(int64_t phase) const {
    const double place = static_cast<double>(phase * (rows - 1)) / static_cast<double>(ratio.up);
    const int row = static_cast<int>(place);
    return {row, static_cast<float>(place - row)};
  }
};

FDL_HOST_DEVICE inline float mix(float first, float second, float share) {
  return first + (second - first) * share;
}

// All but the weights. `quality` is 0 to 100.
SincFilter design_filter(Ratio ratio, double quality);

void fill_weights(const SincFilter& filter, double quality, float* weights);

}  // namespace feedline
