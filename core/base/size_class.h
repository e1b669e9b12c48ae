// The sizes in which memory is kept for reuse.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "base/host_device.h"

namespace feedline {

// Eight sizes to each doubling, so that blocks of like sizes serve each other. All are multiples of
// `unit`, which is a power of two.
inline size_t size_class(size_t size, size_t unit) {
  return round_up(std::max(size, unit), std::max(std::bit_floor(size) / 8, unit));
}

}  // namespace feedline
