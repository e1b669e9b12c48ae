#include "data/words.h"
#include "device/launch.cuh"
#include "ops/augment/erase.h"

namespace feedline {
namespace {

constexpr int kLanes = 32;
constexpr int kWarps = 8;
constexpr int64_t kPiece = 2048;  // A warp fills this many elements of a run at a time.
constexpr int64_t kEnoughBlocks = 4096;

template <class Word>
__global__ void fill(const ErasedBox* boxes, const std::byte* fills) {
  const ErasedBox& box = boxes[blockIdx.x];
  const int64_t length = box.runs.length / sizeof(Word);
  const int64_t per_run = div_up(length, kPiece);
  const int64_t pieces = box.runs.count * per_run;
  for (int64_t piece = blockIdx.y * kWarps + threadIdx.y; piece < pieces;
       piece += gridDim.y * kWarps) {
    const int64_t begin = piece % per_run * kPiece;
    box.fill(piece / per_run, begin + threadIdx.x, std::min(begin + kPiece, length), kLanes,
             reinterpret_cast<const Word*>(fills));
  }
}

}  // namespace

void fill_on_stream(const std::vector<ErasedBox>& boxes, const std::vector<std::byte>& fills,
                    int element_size, Work& work) {
  if (boxes.empty()) return;
  const dim3 grid(boxes.size(), div_up(kEnoughBlocks, boxes.size()));
  const ErasedBox* device_boxes = work.upload(boxes);
  const std::byte* device_fills = work.upload(fills);
  visit_word(element_size, [&](auto zero) {
    launch<fill<decltype(zero)>>(grid, dim3(kLanes, kWarps), work.stream(), device_boxes,
                                 device_fills);
  });
}

}  // namespace feedline
