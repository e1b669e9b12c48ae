// Reads a plane of samples at the image's resolution, with libjpeg-turbo's arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"

namespace feedline::jpeg {

// Pixels are handled in groups: this many neighbours in a row, from a multiple of it on.
inline constexpr int kGroupPixels = 8;

// Where libjpeg-turbo has a "fancy" method, which is for factors of two, each pixel takes 3/4 of
// the nearer sample and 1/4 of the farther, with rounding that alternates. Otherwise it repeats.
class Upsampler {
 public:
  FDL_INLINE Upsampler(const Frame& frame, uint32_t c)
      : pitch_(block_columns(frame.components[c]) * kBlockSide),
        width_(frame.components[c].width),
        height_(frame.components[c].height),
        x_shift_(frame.components[0].mcu_width_log2 - frame.components[c].mcu_width_log2),
        y_shift_(frame.components[0].mcu_height_log2 - frame.components[c].mcu_height_log2) {}

  // For a plane that has the image's resolution.
  FDL_INLINE void copy_group(const uint8_t* plane, int x, int y, int* group) const {
    const auto samples = load<Words<2>>(plane + (y * pitch_ + x));
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels; ++i) group[i] = samples.byte(i);
  }

  FDL_INLINE void read_group(const uint8_t* plane, int x, int y, int* group) const {
    if (x_shift_ == 0 && y_shift_ == 0) {
      copy_group(plane, x, y, group);
    } else if (x_shift_ == 0 && y_shift_ == 1) {
      blend_rows(plane, x, y, group);
    } else if (x_shift_ == 1 && y_shift_ <= 1 && width_ > 2) {
      blend_columns(plane, x, y, group);
    } else {
      const uint8_t* row = plane + (y >> y_shift_) * pitch_;
      FDL_UNROLL
      for (int i = 0; i < kGroupPixels; ++i) group[i] = row[(x + i) >> x_shift_];
    }
  }

 private:
  static constexpr int kSpan = kGroupPixels / 2 + 2;

  FDL_INLINE int farther_row(int y) const {
    return std::min(std::max((y >> 1) + ((y & 1) != 0 ? 1 : -1), 0), height_ - 1);
  }

  // The samples under a group and one on each side. The plane's edges repeat.
  FDL_INLINE void read_span(const uint8_t* row, int first, int* span) const {
    const auto middle = load<Words<1>>(row + first);
    span[0] = row[std::max(first - 1, 0)];
    span[1] = middle.byte(0);
    FDL_UNROLL
    for (int i = 1; i < 4; ++i) span[i + 1] = first + i < width_ ? middle.byte(i) : span[i];
    span[kSpan - 1] = row[std::min(first + 4, width_ - 1)];
  }

  FDL_INLINE void blend_rows(const uint8_t* plane, int x, int y, int* group) const {
    int farther[kGroupPixels];
    copy_group(plane, x, y >> 1, group);
    copy_group(plane, x, farther_row(y), farther);
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels; ++i) {
      group[i] = (3 * group[i] + farther[i] + 1 + (y & 1)) >> 2;
    }
  }

  // And rows too, if they are subsampled.
  FDL_INLINE void blend_columns(const uint8_t* plane, int x, int y, int* group) const {
    const bool both_ways = y_shift_ == 1;
    int span[kSpan];
    read_span(plane + (y >> y_shift_) * pitch_, x >> 1, span);
    if (both_ways) {
      int farther[kSpan];
      read_span(plane + farther_row(y) * pitch_, x >> 1, farther);
      FDL_UNROLL
      for (int i = 0; i < kSpan; ++i) span[i] = 3 * span[i] + farther[i];
    }
    const int left_bias = both_ways ? 8 : 1;
    const int right_bias = both_ways ? 7 : 2;
    const int shift = both_ways ? 4 : 2;
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels / 2; ++i) {
      group[2 * i] = (3 * span[i + 1] + span[i] + left_bias) >> shift;
      group[2 * i + 1] = (3 * span[i + 1] + span[i + 2] + right_bias) >> shift;
    }
  }

  int pitch_;
  int width_;
  int height_;
  int x_shift_;
  int y_shift_;
};

}  // namespace feedline::jpeg
