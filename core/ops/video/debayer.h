// Demosaicing of one frame, for both devices.
#pragma once

#include <cstdlib>
#include <vector>

#include "base/host_device.h"
#include "device/work.h"

namespace feedline {

struct BayerFrame {
  const std::byte* in;
  std::byte* out;
  int64_t height;  // Both are at least 3.
  int64_t width;
  int32_t blue_y;
  int32_t blue_x;
  bool follows_edges;  // A missing green is the mean of the two neighbours that differ less.
  bool gives_gray;

  // As in OpenCV, the outermost pixels repeat their neighbours.
  template <class T>
  FDL_HOST_DEVICE void write_pixel(int64_t y, int64_t x) const {
    T* pixel = reinterpret_cast<T*>(out) + (gives_gray ? 1 : 3) * (y * width + x);
    y = y == 0 ? 1 : y == height - 1 ? y - 1 : y;
    x = x == 0 ? 1 : x == width - 1 ? x - 1 : x;
    const T* at = reinterpret_cast<const T*>(in) + y * width + x;
    const int32_t beside = at[-1] + at[1];
    const int32_t above_and_below = at[-width] + at[width];
    const bool in_blue_row = (y & 1) == blue_y;
    int32_t of_row = (beside + 1) >> 1;  // The color that this row has beside green.
    int32_t green = at[0];
    int32_t other = (above_and_below + 1) >> 1;
    if (in_blue_row == ((x & 1) == blue_x)) {
      green = (beside + above_and_below + 2) >> 2;
      if (follows_edges) green = abs(at[-1] - at[1]) > abs(at[-width] - at[width]) ? other : of_row;
      of_row = at[0];
      other = (at[-width - 1] + at[-width + 1] + at[width - 1] + at[width + 1] + 2) >> 2;
    }
    const int32_t red = in_blue_row ? other : of_row;
    const int32_t blue = in_blue_row ? of_row : other;
    if (gives_gray) {
      pixel[0] = (299 * red + 587 * green + 114 * blue + 500) / 1000;
      return;
    }
    pixel[0] = red;
    pixel[1] = green;
    pixel[2] = blue;
  }
};

void debayer_on_stream(const std::vector<BayerFrame>& frames, bool is_wide, Work& work);

}  // namespace feedline
