// Draws from the beta and gamma distributions, on the host.
#pragma once

#include "op/random.h"

namespace feedline::draws {

// The logarithm of a draw, which for a small shape would itself often be too small for a double.
// The shape is positive. It takes one of `draws`, however many numbers it needs.
double log_of_gamma(Random& draws, double shape);

// Both parameters are positive.
double beta(Random& random, double alpha, double beta);

}  // namespace feedline::draws
