// How a PNG's pixels lie in its rows and passes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/host_device.h"

namespace feedline::png {

inline constexpr uint32_t kInterlacedPasses = 7;

// The columns or the rows of the image that a pass has: `first`, and every 2^shift-th after it.
struct Spacing {
  // How many of them come before `end`.
  FDL_HOST_DEVICE uint32_t count_before(uint32_t end) const {
    return (end + (1U << shift) - 1 - first) >> shift;
  }

  uint32_t first = 0;
  uint32_t shift = 0;
};

// The inflated data is a sequence of passes, of which there is one unless the file is interlaced.
// Each row of a pass is a byte that names its filter, and then its filtered samples.
struct Raster {
  FDL_HOST_DEVICE uint32_t pass_count() const { return interlaced ? kInterlacedPasses : 1; }

  // Adam7 halves the spacing of the columns and of the rows in turns.
  FDL_HOST_DEVICE Spacing columns_of(uint32_t pass) const {
    if (!interlaced) return {};
    const uint32_t shift = (7 - pass) / 2;
    return {pass % 2 == 1 ? 1U << shift >> 1 : 0, shift};
  }
  FDL_HOST_DEVICE Spacing rows_of(uint32_t pass) const {
    if (!interlaced) return {};
    if (pass == 0) return {0, 3};
    const uint32_t shift = (8 - pass) / 2;
    return {pass % 2 == 0 ? 1U << shift >> 1 : 0, shift};
  }
  FDL_HOST_DEVICE uint32_t pass_of(uint32_t x, uint32_t y) const {
    if (!interlaced) return 0;
    for (uint32_t bit = 0; bit < 3; ++bit) {
      if ((y >> bit & 1) != 0) return 6 - 2 * bit;
      if ((x >> bit & 1) != 0) return 5 - 2 * bit;
    }
    return 0;
  }

  // How far back in a row the filters find a byte's left neighbour.
  FDL_HOST_DEVICE uint32_t pixel_bytes() const { return std::max(depth * channels / 8, 1U); }

  int64_t bytes_of(int64_t pixels) const { return div_up(pixels * channels * depth, 8); }
  int64_t row_bytes(uint32_t pass) const { return bytes_of(columns_of(pass).count_before(width)); }

  // A pass with no columns has no rows either.
  int64_t row_count(uint32_t pass) const {
    return row_bytes(pass) == 0 ? 0 : rows_of(pass).count_before(height);
  }

  int64_t filtered_bytes() const {
    int64_t bytes = 0;
    for (uint32_t pass = 0; pass < pass_count(); ++pass) {
      bytes += row_count(pass) * (1 + row_bytes(pass));
    }
    return bytes;
  }

  // Sample `i` of an unfiltered row.
  FDL_HOST_DEVICE uint32_t sample(const uint8_t* row, uint32_t i) const {
    if (depth == 8) return row[i];
    if (depth == 16) return row[2 * size_t{i}] << 8 | row[2 * size_t{i} + 1];
    const uint32_t bit = i * depth;
    return (row[bit / 8] >> (8 - depth - bit % 8) & ((1U << depth) - 1)) * scale;
  }

  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t channels = 1;
  uint32_t depth = 8;  // The bits of a sample: 1, 2, 4, 8 or 16.
  uint32_t scale = 1;  // It stretches gray of 2 or 4 bits to 0..255.
  bool interlaced = false;
};

}  // namespace feedline::png
