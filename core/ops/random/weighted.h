// One draw among things that are not equally likely.
#pragma once

#include <numeric>
#include <span>

#include "op/random.h"

namespace feedline::draws {

// No weight is negative, and at least one is positive. An index of weight 0 is never drawn.
inline int64_t weighted_index(Random& random, std::span<const double> weights) {
  double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  int64_t chosen = 0;
  for (int64_t k = 0; k < std::ssize(weights) && left >= 0; ++k) {
    if (weights[k] > 0) chosen = k;
    left -= weights[k];
  }
  return chosen;
}

}  // namespace feedline::draws
