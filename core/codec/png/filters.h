// The filters of a PNG's rows. Each predicts a byte from its neighbours in the same channel.
#pragma once

#include <cstdint>

#include "base/host_device.h"

namespace feedline::png {

enum Filter : uint8_t { kNoFilter, kSub, kUp, kAverage, kPaeth };

// The neighbour that is nearest to left + up - corner, found with two comparisons instead of three
// distances. `Value` is an integer, or a vector of them.
template <class Value>
FDL_HOST_DEVICE inline Value paeth(Value left, Value up, Value corner) {
  const Value low = left < up ? left : up;
  const Value high = left < up ? up : left;
  const Value pivot = corner + corner + corner - up - left;
  const Value low_or_corner = high <= pivot ? low : corner;
  return pivot <= low ? high : low_or_corner;
}

}  // namespace feedline::png
