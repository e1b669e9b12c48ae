// The arithmetic of `to_decibels`, for the CPU and the GPU.
#pragma once

#include <bit>
#include <cfloat>
#include <vector>

#include "base/host_device.h"
#include "device/work.h"

namespace feedline {

// The base-2 logarithm of a positive, finite number. Unlike the C library's it has no branches, so
// it vectorizes, and it rounds alike on every device.
FDL_HOST_DEVICE inline float binary_log(float x) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  const bool subnormal = x < FLT_MIN;
  const auto bits = std::bit_cast<uint32_t>(x * (subnormal ? 0x1p24F : 1.0F));
  // x = m * 2^exponent, with m between the roots of 1/2 and of 2.
  const int32_t exponent = static_cast<int32_t>(bits - kRootOfHalf) >> 23;
  const auto m = std::bit_cast<float>(bits - (static_cast<uint32_t>(exponent) << 23));
  // ln(m) = 2 artanh(s).
  const float s = (m - 1) / (m + 1);
  const float t = s * s;
  const float series = 1 + t * (1.0F / 3 + t * (1.0F / 5 + t * (1.0F / 7 + t * (1.0F / 9))));
  return static_cast<float>(exponent - (subnormal ? 24 : 0)) + 2.88539008F * s * series;
}

// Orders the numbers that can be a reference as they are ordered, and is 0 for all others.
FDL_HOST_DEVICE inline int32_t reference_bits(float x) {
  const auto bits = std::bit_cast<int32_t>(x);
  return bits > 0 && bits <= std::bit_cast<int32_t>(FLT_MAX) ? bits : 0;
}

struct Decibels {
  const float* from = nullptr;
  float* to = nullptr;
  int64_t count = 0;
  float per_doubling = 0;
  float cutoff = 0;
  float reference = 0;  // 0 for the largest value.

  // `largest` is the largest of the values' reference_bits.
  FDL_HOST_DEVICE float log_reference(int32_t largest) const {
    if (reference > 0) return binary_log(reference);
    return largest > 0 ? binary_log(std::bit_cast<float>(largest)) : 0;
  }

  FDL_HOST_DEVICE float of(float x, float log_reference) const {
    const float level = (binary_log(x) - log_reference) * per_doubling;
    const float floored = x > 0 && level > cutoff ? level : cutoff;
    return x <= FLT_MAX ? floored : x;
  }
};

void decibels_on_stream(const std::vector<Decibels>& jobs, Work& work);

}  // namespace feedline
