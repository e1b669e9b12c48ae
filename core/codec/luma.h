// The gray level of a colour, as Pillow's convert("L") computes it.
#pragma once

#include <cstdint>

#include "base/host_device.h"

namespace feedline {

// The ITU-R 601 weights in 16-bit fixed point. They sum to one, so gray stays unchanged.
FDL_HOST_DEVICE inline uint8_t luma(uint32_t red, uint32_t green, uint32_t blue) {
  return static_cast<uint8_t>((red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16);
}

}  // namespace feedline
