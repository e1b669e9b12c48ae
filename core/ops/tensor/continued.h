// Boxes that reach outside their samples, which go on there with their own elements.
#pragma once

#include <string_view>

#include "ops/common/slice_box.h"

namespace feedline::tensor {

// The choices of `out_of_bounds_policy` that do so.
constexpr std::string_view kContinuingPolicies[] = {"edge",         "clamp",       "reflect",
                                                    "reflect_1001", "reflect_101", "wrap"};

// Adds the output.
void add_continued(RunContext& ctx, const Batch& input, const SliceBox& box,
                   std::string_view policy);

}  // namespace feedline::tensor
