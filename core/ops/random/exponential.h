// The exponential function with the same bits on every machine, which the C library's lacks.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "base/host_device.h"

namespace feedline::draws {

// Of a number that is not positive: a power of two times the Taylor series of what is left.
FDL_HOST_DEVICE inline double exponential(double x) {
  constexpr double kLogOfTwo = 0.6931471805599453;
  if (x < -708) return 0;
  const double twos = std::rint(x / kLogOfTwo);
  const double rest = x - twos * kLogOfTwo;
  double sum = 1;
  for (int k = 14; k > 0; --k) sum = 1 + sum * (rest * (1.0 / k));
  return sum * std::bit_cast<double>(static_cast<uint64_t>(twos + 1023) << 52);
}

}  // namespace feedline::draws
