// The box of `slice_box.h`, as the arguments of a reader's region describe it.
#pragma once

#include "ops/common/slice_box.h"

namespace feedline {

// `roi_start`, `roi_end` and `roi_shape`, each also as `rel_roi_...`, and `roi_axes`.
std::vector<ArgSpec> roi_box_args();
void check_roi_box_args(const GivenArgs& given);

// Empty if the node is given no region.
SliceBox roi_box(const RunContext& ctx, int rank);

}  // namespace feedline
