// What an `out_of_bounds_policy` makes of a box.
#pragma once

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "ops/common/slice_box.h"

namespace feedline::tensor {

// DALI has two names for it.
inline bool is_padding_policy(std::string_view policy) {
  return policy == "pad" || policy == "constant";
}

// The span that the policy leaves, on an axis of extent `room`.
inline SliceSpan under_policy(SliceSpan span, int64_t room, std::string_view policy) {
  if (policy == "trim_to_shape") {
    span.start = std::clamp<int64_t>(span.start, 0, room);
    span.end = std::clamp<int64_t>(span.end, 0, room);
  }
  require_fit(policy != "error" || (span.start >= 0 && span.end <= room), "the box spans ",
              span.start, " to ", span.end, " on axis ", span.axis, ", whose extent is ", room,
              "; see 'out_of_bounds_policy'");
  return span;
}

}  // namespace feedline::tensor
