#include "ops/common/tasks.cuh"
#include "ops/video/debayer.h"

namespace feedline {
namespace {

// A block takes a row at a time.
template <class T>
__global__ void debayer_rows(const __grid_constant__ Tasks<BayerFrame> tasks) {
  const BayerFrame& frame = tasks.mine();
  for (int64_t y = blockIdx.x; y < frame.height; y += gridDim.x) {
    for (int64_t x = threadIdx.x; x < frame.width; x += kTaskThreads) frame.write_pixel<T>(y, x);
  }
}

}  // namespace

void debayer_on_stream(const std::vector<BayerFrame>& frames, bool is_wide, Work& work) {
  const auto rows_of = [](const BayerFrame& frame) { return frame.height; };
  if (is_wide) return launch_tasks<debayer_rows<uint16_t>>(frames, rows_of, work);
  launch_tasks<debayer_rows<uint8_t>>(frames, rows_of, work);
}

}  // namespace feedline
