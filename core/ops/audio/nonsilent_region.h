// The arithmetic of `nonsilent_region`, for the CPU and the GPU.
//
// Powers are rounded down to integers before they are summed. Integer sums are exact in any order,
// so they cannot drift along a clip, and both devices find the same region. There are three passes:
// the largest power sets the unit for the second, which finds the loudest window; that gives the
// threshold, which sets the unit for the third, which finds the loud windows.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "base/host_device.h"
#include "device/work.h"

namespace feedline {

// A threshold is at least 2^41 units, and a window's sum falls short by under one unit a frame.
constexpr int kLongestPowerWindow = 1 << 20;

// Turns powers into integers.
struct Quantizer {
  double scale;
  double cap;
  double non_finite;  // What NaN and infinity count as.

  FDL_HOST_DEVICE int64_t operator()(double power) const {
    return static_cast<int64_t>(power <= DBL_MAX ? std::min(power * scale, cap) : non_finite);
  }
};

struct RegionSearch {
  const float* samples = nullptr;
  int64_t frames = 0;
  int channels = 1;
  int window = 1;
  double reference_power = 0;  // 0 for the loudest window's.
  double cutoff_ratio = 0;
  int32_t* begin = nullptr;
  int32_t* length = nullptr;

  // Summed over the channels.
  FDL_HOST_DEVICE double power(int64_t frame) const {
    const float* first = samples + frame * channels;
    double sum = double{first[0]} * first[0];
    for (int k = 1; k < channels; ++k) sum += double{first[k]} * first[k];
    return sum;
  }

  FDL_HOST_DEVICE double finite_power(int64_t frame) const {
    const double value = power(frame);
    return value <= DBL_MAX ? value : 0;
  }

  // The finest unit at which a window full of `largest` does not overflow.
  FDL_HOST_DEVICE Quantizer measuring(double largest) const {
    largest = std::clamp(largest, 1e-200, 1e200);  // Far outside the powers of floats.
    int exponent = 0;
    int window_bits = 0;
    std::frexp(largest, &exponent);
    std::frexp(window - 1.0, &window_bits);
    const double scale = std::ldexp(1.0, std::min(52, 62 - window_bits) - exponent);
    return {scale, largest * scale, 0};
  }

  // Its cap is the threshold for a window's sum, since one such frame makes a window loud.
  FDL_HOST_DEVICE Quantizer searching(double peak, int64_t loudest_sum) const {
    const double reference = reference_power > 0
                                 ? reference_power * window * channels
                                 : static_cast<double>(loudest_sum) / measuring(peak).scale;
    Quantizer quantizer = measuring(reference * cutoff_ratio);
    quantizer.non_finite = quantizer.cap;
    return quantizer;
  }

  // Allows for the rounding, so that a window right at the threshold is loud.
  FDL_HOST_DEVICE int64_t least_loud_sum(const Quantizer& quantizer) const {
    return static_cast<int64_t>(quantizer.cap) - window - 1;
  }

  // The frames that are searched at a time. Each stretch begins by summing the window before it.
  FDL_HOST_DEVICE int64_t stretch() const { return std::max(window, 8192); }

  // The loud frames are from `first` up to, not including, `end`, which is 0 if there is none.
  FDL_HOST_DEVICE void report(int64_t first, int64_t end) const {
    const int64_t start = end == 0 ? 0 : std::max<int64_t>(first - window + 1, 0);
    *begin = static_cast<int32_t>(start);
    *length = static_cast<int32_t>(end - start);
  }
};

void search_on_stream(const std::vector<RegionSearch>& searches, Work& work);

}  // namespace feedline
