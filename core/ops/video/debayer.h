// Bilinear demosaicing of one frame, for both devices.
#pragma once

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

  // As in OpenCV, the outermost pixels repeat their neighbours.
  template <class T>
  FDL_HOST_DEVICE void write_pixel(int64_t y, int64_t x) const {
    T* rgb = reinterpret_cast<T*>(out) + 3 * (y * width + x);
    y = y == 0 ? 1 : y == height - 1 ? y - 1 : y;
    x = x == 0 ? 1 : x == width - 1 ? x - 1 : x;
    const T* at = reinterpret_cast<const T*>(in) + y * width + x;
    const int32_t beside = at[-1] + at[1];
    const int32_t above_and_below = at[-width] + at[width];
    const bool in_blue_row = (y & 1) == blue_y;
    const int of_row = in_blue_row ? 2 : 0;  // The color that this row has beside green.
    if (in_blue_row == ((x & 1) == blue_x)) {
      rgb[of_row] = at[0];
      rgb[1] = (beside + above_and_below + 2) >> 2;
      rgb[2 - of_row] = (at[-width - 1] + at[-width + 1] + at[width - 1] + at[width + 1] + 2) >> 2;
    } else {
      rgb[of_row] = (beside + 1) >> 1;
      rgb[1] = at[0];
      rgb[2 - of_row] = (above_and_below + 1) >> 1;
    }
  }
};

void debayer_on_stream(const std::vector<BayerFrame>& frames, bool is_wide, Work& work);

}  // namespace feedline
