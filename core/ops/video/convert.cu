// A thread for each pixel. It is bound by memory, and takes a small part of the upload's time.
#include "ops/common/tasks.cuh"
#include "ops/video/convert.h"

namespace feedline {
namespace {

__device__ int32_t value_at(const YuvFrame& frame, int component, int64_t y, int64_t x) {
  const Plane& plane = frame.planes[component];
  const uint8_t* at = plane.data + y * plane.row_bytes + x * plane.step;
  return frame.depth > 8 ? (at[0] | at[1] << 8) >> frame.padding_bits : at[0];
}

__device__ float chroma_at(const YuvFrame& frame, int component, ChromaTap y, ChromaTap x) {
  if (frame.planes[component].data == nullptr) return 0;
  const int32_t left = chroma_within(frame, false, x.first);
  const int32_t right = chroma_within(frame, false, x.first + 1);
  const auto along = [&](int32_t row) {
    row = chroma_within(frame, true, row);
    return (8 - x.weight) * value_at(frame, component, row, left) +
           x.weight * value_at(frame, component, row, right);
  };
  return static_cast<float>((8 - y.weight) * along(y.first) + y.weight * along(y.first + 1));
}

// A block takes a row at a time.
__global__ void convert_rows(const __grid_constant__ Tasks<FrameJob> tasks) {
  const FrameJob& job = tasks.mine();
  const YuvFrame& frame = job.frame;
  for (int64_t row = blockIdx.x; row < job.window.height; row += gridDim.x) {
    const auto y = static_cast<int32_t>(job.window.y + row);
    const ChromaTap tap_y = chroma_tap(frame, true, y);
    for (int64_t column = threadIdx.x; column < job.window.width; column += kTaskThreads) {
      const auto x = static_cast<int32_t>(job.window.x + column);
      const ChromaTap tap_x = chroma_tap(frame, false, x);
      const float luma = frame.planes[0].data != nullptr ? value_at(frame, 0, y, x) : 0;
      const float cb = chroma_at(frame, 1, tap_y, tap_x);
      const float cr = chroma_at(frame, 2, tap_y, tap_x);
      for (int c = 0; c < job.channels; ++c) {
        job.store(row * job.row_step + column * job.column_step + c,
                  job.colors.level(c, luma, cb, cr));
      }
    }
  }
}

}  // namespace

void convert_on_stream(const std::vector<FrameJob>& jobs, Work& work) {
  launch_tasks<convert_rows>(jobs, [](const FrameJob& job) { return job.window.height; }, work);
}

}  // namespace feedline
