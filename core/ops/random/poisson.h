// Draws from the Poisson distribution, the same on the CPU and the GPU. Stored results depend on
// every bit, so the arithmetic must never change.
#pragma once

#include "op/random.h"
#include "ops/random/exponential.h"
#include "ops/random/normal.h"

namespace feedline::draws {

// Adds up the probabilities until they pass the draw, which suits a small mean.
FDL_HOST_DEVICE inline double poisson_by_inversion(double draw, double mean) {
  double count = 0;
  double probability = exponential(-mean);
  // Rounding may leave the whole sum just below the draw.
  while (draw >= probability && probability > 0x1p-60) {
    draw -= probability;
    probability *= mean / ++count;
  }
  return count;
}

// The logarithm of the probability of `count`, by Stirling's series unless that is small.
FDL_HOST_DEVICE inline double log_of_poisson(double count, double mean) {
  if (count < 10) {
    double factorial = 1;
    for (int k = 2; k <= count; ++k) factorial *= k;
    return count * logarithm(mean) - mean - logarithm(factorial);
  }
  const double inverse = 1 / count;
  const double series = inverse * (1.0 / 12 - inverse * inverse * (1.0 / 360));
  return count * logarithm(mean / count) + (count - mean) -
         logarithm(6.283185307179586 * count) / 2 - series;
}

// Transformed rejection (Hoermann, 1993), for a mean of 10 or more.
FDL_HOST_DEVICE inline double poisson_by_rejection(Random random, double mean) {
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const double a = 0.02483 * b - 0.059;
  while (true) {
    const double u = random.uniform() - 0.5;
    const double v = 1 - random.uniform();
    const double margin = 0.5 - std::abs(u);
    if (margin < 0.013 && v > margin) continue;
    const double count = std::floor((2 * a / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
    const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (count >= 0 && logarithm(height) <= log_of_poisson(count, mean)) return count;
  }
}

// The mean is finite and not negative.
FDL_HOST_DEVICE inline double poisson(uint64_t bits, double mean) {
  if (mean < 10) return poisson_by_inversion(static_cast<double>(bits >> 11) * 0x1p-53, mean);
  // Beyond this the test above loses its precision, and the distribution is as good as normal.
  if (mean > 1e10) return std::rint(mean + std::sqrt(mean) * standard_normal(bits));
  return poisson_by_rejection({bits, 0}, mean);
}

}  // namespace feedline::draws
