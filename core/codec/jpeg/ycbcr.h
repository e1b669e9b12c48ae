// JFIF's conversions between RGB and YCbCr, with libjpeg's 16 fractional bits.
#pragma once

#include "codec/image_header.h"
#include "codec/luma.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

struct Ycbcr {
  int y;
  int cb;
  int cr;
};

FDL_INLINE Rgb to_rgb(Ycbcr color) {
  constexpr int kHalf = 1 << 15;
  const int cb = color.cb - 128;
  const int cr = color.cr - 128;
  return {clamp_to_byte(color.y + ((91881 * cr + kHalf) >> 16)),
          clamp_to_byte(color.y + ((-22554 * cb - 46802 * cr + kHalf) >> 16)),
          clamp_to_byte(color.y + ((116130 * cb + kHalf) >> 16))};
}

FDL_INLINE Ycbcr to_ycbcr(int red, int green, int blue) {
  // It rounds with just under a half, so that nothing becomes 256.
  constexpr int kChromaBias = (128 << 16) + (1 << 15) - 1;
  return {luma(red, green, blue), (-11059 * red - 21709 * green + 32768 * blue + kChromaBias) >> 16,
          (32768 * red - 27439 * green - 5329 * blue + kChromaBias) >> 16};
}

}  // namespace feedline::jpeg
