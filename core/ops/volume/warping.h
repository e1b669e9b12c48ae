// `rotate` and `warp_affine` for volumes.
#pragma once

#include <vector>

#include "op/run_context.h"

namespace feedline {

// Those of `warping_args`, with the depth in `size`.
std::vector<ArgSpec> volume_warping_args();

// Each adds the volumes, and then the matrices.
void rotate_volumes(RunContext& ctx);
void warp_volumes_by_matrices(RunContext& ctx);

}  // namespace feedline
