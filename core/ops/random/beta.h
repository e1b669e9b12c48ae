// Draws from the beta distribution, on the host.
#pragma once

#include "op/random.h"

namespace feedline::draws {

// Both parameters are positive. It takes one draw of `random`, however many it needs.
double beta(Random& random, double alpha, double beta);

}  // namespace feedline::draws
