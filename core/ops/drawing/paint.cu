#include "device/launch.cuh"
#include "ops/drawing/paint.h"

namespace feedline::drawing {
namespace {

constexpr int kThreads = 256;
constexpr int kBlocksPerPicture = 64;

__global__ void paint_pixels(const Painting* paintings, const __grid_constant__ Style style) {
  const Painting painting = paintings[blockIdx.y];
  for (int64_t pixel = blockIdx.x * kThreads + threadIdx.x;
       pixel < painting.height * painting.width; pixel += kBlocksPerPicture * kThreads) {
    paint_pixel(painting, style, pixel);
  }
}

// One block takes all of a picture's marks, as a later mark covers an earlier one.
__global__ void paint_marks(const Painting* paintings, const Mark* marks) {
  const Painting painting = paintings[blockIdx.x];
  for (int64_t k = painting.first_mark; k < painting.end_mark; ++k) {
    paint_mark(painting, marks[k], threadIdx.x, kThreads);
    __syncthreads();
  }
}

}  // namespace

void paint_on_stream(const std::vector<Painting>& paintings, const std::vector<Mark>& marks,
                     const Style& style, Work& work) {
  if (paintings.empty()) return;
  const Painting* all = work.upload(paintings);
  launch<paint_pixels>(dim3(kBlocksPerPicture, paintings.size()), kThreads, work.stream(), all,
                       style);
  if (marks.empty()) return;
  launch<paint_marks>(dim3(paintings.size()), kThreads, work.stream(), all, work.upload(marks));
}

}  // namespace feedline::drawing
