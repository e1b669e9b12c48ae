// The size and the region that the arguments of `resize` describe.
#pragma once

#include <vector>

#include "ops/image/resizing.h"

namespace feedline {

std::vector<ArgSpec> sizing_args();
void check_sizing_args(const GivenArgs& given);

Geometry sizing(const RunContext& ctx);

}  // namespace feedline
