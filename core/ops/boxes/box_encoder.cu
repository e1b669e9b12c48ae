#include "device/launch.cuh"
#include "ops/boxes/box_encoder.h"

namespace feedline::boxes {
namespace {

constexpr int kThreads = 256;

// A block for each box finds the last anchor that overlaps it most, or -1 if none overlaps it.
__global__ void find_best_anchors(Encoding encoding, const Labelled* boxes, int32_t* best_anchors) {
  // Floats that are not negative have the order of their bits, so one maximum finds both.
  __shared__ unsigned long long best_of_block;
  if (threadIdx.x == 0) best_of_block = 0;
  __syncthreads();
  const Shaped box = boxes[blockIdx.x].box;
  unsigned long long best = 0;
  for (int32_t k = threadIdx.x; k < encoding.count; k += kThreads) {
    const float share = overlap(box, encoding.anchor(k));
    const unsigned long long bits = __float_as_uint(share);
    if (share > 0) best = max(best, bits << 32 | static_cast<unsigned>(k));
  }
  if (best != 0) atomicMax(&best_of_block, best);
  __syncthreads();
  if (threadIdx.x != 0) return;
  best_anchors[blockIdx.x] = best_of_block == 0 ? -1 : static_cast<int32_t>(best_of_block);
}

// A thread for each anchor of each sample.
__global__ void match_anchors(Encoding encoding, const Labelled* boxes, const int32_t* best_anchors,
                              const EncodedSample* samples) {
  const int32_t k = blockIdx.x * kThreads + threadIdx.x;
  if (k >= encoding.count) return;
  const EncodedSample sample = samples[blockIdx.y];
  const Shaped anchor = encoding.anchor(k);
  float most = 0;
  int64_t match = 0;
  for (int64_t b = sample.first; b < sample.end; ++b) {
    const float share = best_anchors[b] == k ? kForcedOverlap : overlap(boxes[b].box, anchor);
    if (share < most) continue;
    most = share;
    match = b;
  }
  const bool is_matched = most > encoding.criteria;
  encoding.write(k, is_matched ? &boxes[match].box : nullptr, sample.boxes + int64_t{4} * k);
  sample.labels[k] = is_matched ? boxes[match].label : 0;
}

}  // namespace

void encode_on_stream(const Encoding& encoding, const std::vector<Labelled>& boxes,
                      const std::vector<EncodedSample>& samples, Work& work) {
  if (samples.empty()) return;
  const Labelled* all = boxes.empty() ? nullptr : work.upload(boxes);
  int32_t* best_anchors = boxes.empty() ? nullptr : work.scratch<int32_t>(boxes.size());
  launch<find_best_anchors>(dim3(boxes.size()), kThreads, work.stream(), encoding, all,
                            best_anchors);
  launch<match_anchors>(dim3(div_up(encoding.count, kThreads), samples.size()), kThreads,
                        work.stream(), encoding, all, best_anchors, work.upload(samples));
}

}  // namespace feedline::boxes
