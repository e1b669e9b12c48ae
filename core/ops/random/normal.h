// Normally distributed numbers from random bits. Stored results depend on every bit, so the
// arithmetic is only what IEEE 754 defines exactly, and must never change.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "base/host_device.h"

namespace feedline::draws {

// Of a positive, normal number: e ln 2 + 2 atanh((m - 1) / (m + 1)), with m from 0.7 to 1.4.
FDL_HOST_DEVICE inline double logarithm(double x) {
  constexpr uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD;
  const auto bits = std::bit_cast<uint64_t>(x);
  const int32_t exponent = static_cast<int32_t>((bits - kRootOfHalf) >> 32) >> 20;
  const auto m = std::bit_cast<double>(bits - (static_cast<uint64_t>(exponent) << 52));
  const double s = (m - 1) / (m + 1);
  double sum = 0;
  for (int k = 19; k > 0; k -= 2) sum = sum * (s * s) + 1.0 / k;
  return exponent * 0.6931471805599453 + 2 * s * sum;
}

// Of an angle within a quarter turn of zero, by its Taylor series.
FDL_HOST_DEVICE inline double sine(double x) {
  double sum = 1;
  for (int k = 20; k > 0; k -= 2) sum = 1 - sum * (x * x * (1.0 / (k * (k + 1))));
  return x * sum;
}

// The Box-Muller transform, with 32 bits each for the radius and the angle.
FDL_HOST_DEVICE inline double standard_normal(uint64_t bits) {
  const double low = (static_cast<int32_t>(bits) + 0.5) * 0x1p-32;  // From -1/2 to 1/2.
  const double high = (static_cast<int32_t>(bits >> 32) + 0.5) * 0x1p-32;
  return std::sqrt(-2 * logarithm(high + 0.5)) * sine(low * 3.141592653589793);
}

}  // namespace feedline::draws
