// The part of a window that lies inside the input, along one axis.
#pragma once

#include <algorithm>

#include "ops/image/window.h"

namespace feedline {

struct Overlap {
  int32_t from = 0;  // In the output.
  int32_t to = 0;
  int64_t source = 0;  // The input pixel that lands at `from`.
};

inline Overlap overlap_of(const WindowAxis& axis, int64_t room) {
  const int64_t first = std::max<int64_t>(axis.start, 0);
  const int64_t last = std::min(axis.start + axis.size, room);
  if (first >= last) return {};
  const int64_t from = axis.flipped ? axis.start + axis.size - last : first - axis.start;
  return {static_cast<int32_t>(from), static_cast<int32_t>(from + last - first),
          axis.flipped ? last - 1 : first};
}

}  // namespace feedline
