// Reads a plane of samples at the image's resolution, with libjpeg-turbo's arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/picture.h"

namespace feedline::jpeg {

// Where libjpeg-turbo has a "fancy" method, which is for factors of two, each pixel takes 3/4 of
// the nearer sample and 1/4 of the farther, with rounding that alternates. Otherwise it repeats.
class Upsampler {
 public:
  FDL_INLINE Upsampler(const Frame& frame, uint32_t c, const Area& blocks)
      : pitch_(blocks.columns.count * kBlockSide),
        corner_((blocks.rows.first * pitch_ + blocks.columns.first) * kBlockSide),
        width_(frame.components[c].width),
        height_(frame.components[c].height),
        x_shift_(frame.components[0].mcu_width_log2 - frame.components[c].mcu_width_log2),
        y_shift_(frame.components[0].mcu_height_log2 - frame.components[c].mcu_height_log2) {}

  // Samples as they are stored, which for luma is one for each pixel.
  FDL_INLINE Words<2> load_group(const uint8_t* plane, int x, int y) const {
    return load<Words<2>>(plane + (row_at(y) + x));
  }

  // Both planes are read within one branch, so that their loads are in flight together.
  FDL_INLINE void read_chroma(const uint8_t* cb_plane, const uint8_t* cr_plane, int x, int y,
                              int* cb, int* cr) const {
    if (x_shift_ == 0 && y_shift_ == 0) {
      copy(cb_plane, x, y, cb);
      copy(cr_plane, x, y, cr);
    } else if (x_shift_ == 1 && y_shift_ == 1 && width_ > 2) {
      blend_columns<true>(cb_plane, x, y, cb);
      blend_columns<true>(cr_plane, x, y, cr);
    } else if (x_shift_ == 1 && y_shift_ == 0 && width_ > 2) {
      blend_columns<false>(cb_plane, x, y, cb);
      blend_columns<false>(cr_plane, x, y, cr);
    } else if (x_shift_ == 0 && y_shift_ == 1) {
      blend_rows(cb_plane, x, y, cb);
      blend_rows(cr_plane, x, y, cr);
    } else {
      repeat(cb_plane, x, y, cb);
      repeat(cr_plane, x, y, cr);
    }
  }

 private:
  static constexpr int kSpan = kGroupPixels / 2 + 2;

  // Where the row's first sample would be, if the plane held more than the window's blocks.
  FDL_INLINE int row_at(int y) const { return y * pitch_ - corner_; }

  FDL_INLINE int farther_row(int y) const {
    return std::min(std::max((y >> 1) + ((y & 1) != 0 ? 1 : -1), 0), height_ - 1);
  }

  // The samples under a group and one on each side. The plane's edges repeat.
  FDL_INLINE void read_span(const uint8_t* plane, int y, int first, int* span) const {
    const int row = row_at(y);
    const auto middle = load<Words<1>>(plane + (row + first));
    span[0] = plane[row + std::max(first - 1, 0)];
    span[1] = middle.byte(0);
    FDL_UNROLL
    for (int i = 1; i < 4; ++i) span[i + 1] = first + i < width_ ? middle.byte(i) : span[i];
    span[kSpan - 1] = plane[row + std::min(first + 4, width_ - 1)];
  }

  FDL_INLINE void copy(const uint8_t* plane, int x, int y, int* group) const {
    const Words<2> samples = load_group(plane, x, y);
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels; ++i) group[i] = samples.byte(i);
  }

  FDL_INLINE void repeat(const uint8_t* plane, int x, int y, int* group) const {
    const int row = row_at(y >> y_shift_);
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels; ++i) group[i] = plane[row + ((x + i) >> x_shift_)];
  }

  FDL_INLINE void blend_rows(const uint8_t* plane, int x, int y, int* group) const {
    const Words<2> nearer = load_group(plane, x, y >> 1);
    const Words<2> farther = load_group(plane, x, farther_row(y));
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels; ++i) {
      group[i] = (3 * nearer.byte(i) + farther.byte(i) + 1 + (y & 1)) >> 2;
    }
  }

  template <bool kRowsToo>
  FDL_INLINE void blend_columns(const uint8_t* plane, int x, int y, int* group) const {
    int span[kSpan];
    read_span(plane, kRowsToo ? y >> 1 : y, x >> 1, span);
    if constexpr (kRowsToo) {
      int farther[kSpan];
      read_span(plane, farther_row(y), x >> 1, farther);
      FDL_UNROLL
      for (int i = 0; i < kSpan; ++i) span[i] = 3 * span[i] + farther[i];
    }
    constexpr int kLeftBias = kRowsToo ? 8 : 1;
    constexpr int kRightBias = kRowsToo ? 7 : 2;
    constexpr int kShift = kRowsToo ? 4 : 2;
    FDL_UNROLL
    for (int i = 0; i < kGroupPixels / 2; ++i) {
      group[2 * i] = (3 * span[i + 1] + span[i] + kLeftBias) >> kShift;
      group[2 * i + 1] = (3 * span[i + 1] + span[i + 2] + kRightBias) >> kShift;
    }
  }

  int pitch_;
  int corner_;
  int width_;
  int height_;
  int x_shift_;
  int y_shift_;
};

}  // namespace feedline::jpeg
