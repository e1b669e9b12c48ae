// The arguments that all readers share, which choose the order of the samples and a rank's share.
#pragma once

#include <vector>

#include "op/arg_spec.h"

namespace feedline {

struct GivenArgs;

std::vector<ArgSpec> order_args();
void check_order_args(const GivenArgs& given);

// Whether a reader draws apart from the epoch. The arguments need not have their defaults.
bool is_independent(const Args& args);

}  // namespace feedline
