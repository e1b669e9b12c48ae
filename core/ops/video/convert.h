// The one conversion of YUV frames to upright pixels, with the same bytes on both devices.
#pragma once

#include <array>
#include <vector>

#include "base/host_device.h"
#include "codec/yuv.h"
#include "op/run_context.h"

namespace feedline {

// Chroma is interpolated in eighths along each axis, and so is this many times its value. That is
// exact in a float.
constexpr float kChromaScale = 64;

// From Y, and the scaled Cb and Cr, to three levels.
struct LevelMap {
  float rows[3][4] = {};
  float least_luma = 0;

  FDL_HOST_DEVICE uint8_t level(int channel, float y, float cb, float cr) const {
    const float* row = rows[channel];
    const float value = row[0] * (y < least_luma ? least_luma : y) + row[1] * cb + row[2] * cr;
    const auto rounded = static_cast<int32_t>(value + row[3]);
    return static_cast<uint8_t>(rounded < 0 ? 0 : rounded > 255 ? 255 : rounded);
  }
};

LevelMap map_to_rgb(const YuvFrame& frame);

// The frame's own components, in 8 bits.
LevelMap map_to_components(const YuvFrame& frame);

LevelMap map_to_constant(const std::array<uint8_t, 3>& levels);

// The two chroma values, along one axis, between which a pixel lies.
struct ChromaTap {
  int32_t first;   // It may be -1.
  int32_t weight;  // Of the one after `first`, in eighths.
};

FDL_HOST_DEVICE inline ChromaTap chroma_tap(const YuvFrame& frame, bool vertical, int32_t pixel) {
  const int shift = vertical ? frame.shift_y : frame.shift_x;
  if (frame.repeats_chroma) return {pixel >> shift, 0};
  const int64_t place = ((8 * int64_t{pixel} + 4) >> shift) - 4;
  return {static_cast<int32_t>(place >> 3), static_cast<int32_t>(place & 7)};
}

// The nearest chroma row or column that the frame has.
FDL_HOST_DEVICE inline int32_t chroma_within(const YuvFrame& frame, bool vertical, int32_t index) {
  const int32_t last =
      vertical ? (frame.height - 1) >> frame.shift_y : (frame.width - 1) >> frame.shift_x;
  return index < 0 ? 0 : index > last ? last : index;
}

// A window of one frame, and where its pixels go.
struct FrameJob {
  YuvFrame frame;  // With no planes, all its components are 0.
  LevelMap colors;
  Rect window;  // In the frame as it is stored.
  // For the window's first pixel. The steps, in elements, are to the next stored row and column.
  std::byte* out = nullptr;
  int64_t row_step = 0;
  int64_t column_step = 0;
  int32_t channels = 3;
  float divisor = 0;  // Unless it is 0, the output is float32: each level divided by this.

  FDL_HOST_DEVICE void store(int64_t element, uint8_t level) const {
    if (divisor == 0) {
      reinterpret_cast<uint8_t*>(out)[element] = level;
    } else {
      reinterpret_cast<float*>(out)[element] = static_cast<float>(level) / divisor;
    }
  }
};

// The jobs of each sample. Their frames lie where the operator's code reads.
using FrameJobs = std::vector<std::vector<FrameJob>>;

// For GPU code: uploads what the windows need of the frames that are in host memory, and points
// their jobs to that.
void upload_windows(RunContext& ctx, FrameJobs& jobs);

void convert_frames(RunContext& ctx, const FrameJobs& jobs);

void convert_on_stream(const std::vector<FrameJob>& jobs, Work& work);

}  // namespace feedline
