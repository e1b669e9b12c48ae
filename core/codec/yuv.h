// A frame as a video decoder or a camera gives it: three components, before any conversion.
#pragma once

#include <cstdint>

namespace feedline {

// One component. Components may be interleaved, as those of NV12 and YUYV are.
struct Plane {
  const uint8_t* data = nullptr;
  int64_t row_bytes = 0;
  int64_t step = 1;  // The bytes from one value of a row to the next.
};

// What the components mean. With kRgb they are red, green and blue.
enum class ColorMatrix : uint8_t { kBt601, kBt709, kBt2020, kSmpte240, kFcc, kRgb };

struct YuvFrame {
  Plane planes[3];  // A gray frame has only the first.
  int32_t height = 0;
  int32_t width = 0;
  uint8_t shift_y = 0;  // A chroma value stands for 2^shift_y rows.
  uint8_t shift_x = 0;
  uint8_t depth = 8;         // Deeper values are the low bits of a uint16.
  uint8_t padding_bits = 0;  // Or they lie this much higher, which only the GPU's code allows for.
  bool is_on_gpu = false;    // A GPU's decoder has made it, so it needs no upload.
  bool is_full_range = false;
  ColorMatrix matrix = ColorMatrix::kBt601;
  // A chroma value lies in the middle of its pixels, and is interpolated, as by swscale. If this is
  // set they all take it as it is, as in OpenCV.
  bool repeats_chroma = false;
};

}  // namespace feedline
