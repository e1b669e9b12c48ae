// What lies beyond the edges of an image.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/host_device.h"

namespace feedline::filters {

enum class Border : uint8_t {
  kConstant,    // 0 0 | a b c
  kReplicate,   // a a | a b c
  kReflect,     // b a | a b c
  kReflect101,  // c b | a b c
  kWrap,        // b c | a b c
};

// Stands for the index of a pixel that is the border's constant.
constexpr int32_t kOutside = -1;

// Out of line, as few pixels need its division.
[[gnu::noinline]] FDL_HOST_DEVICE inline int32_t periodic_index(int32_t index, int32_t extent,
                                                                Border border) {
  const int64_t mirror = 2 * int64_t{extent} - (border == Border::kReflect ? 1 : 2);
  const int64_t period = border == Border::kWrap      ? extent
                         : border == Border::kReflect ? mirror + 1
                                                      : std::max<int64_t>(mirror, 1);
  int64_t place = index % period;
  if (place < 0) place += period;
  return static_cast<int32_t>(place < extent ? place : mirror - place);
}

// The pixel that stands at `index` of an axis. Only a constant border suits an extent of 0.
FDL_HOST_DEVICE inline int32_t index_within(int32_t index, int32_t extent, Border border) {
  if (static_cast<uint32_t>(index) < static_cast<uint32_t>(extent)) return index;
  if (border == Border::kConstant) return kOutside;
  if (border == Border::kReplicate) return index < 0 ? 0 : extent - 1;
  return periodic_index(index, extent, border);
}

}  // namespace feedline::filters
