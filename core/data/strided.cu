#include <algorithm>

#include "data/strided.h"
#include "device/launch.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kBytesPerBlock = 16384;
constexpr int64_t kMostBlocksPerSample = 1024;

template <class Word>
__device__ void gather_words(const Runs& runs) {
  const int64_t words_per_run = runs.length / static_cast<int64_t>(sizeof(Word));
  const int64_t words = words_per_run * runs.count;
  const int64_t step = int64_t{gridDim.x} * kThreads;
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < words; i += step) {
    const int64_t run = i / words_per_run;
    reinterpret_cast<Word*>(runs.to)[i] =
        reinterpret_cast<const Word*>(runs.start_of(run))[i - run * words_per_run];
  }
}

// Bound by memory, or by PCIe for pinned memory, so each sample moves in the widest words that
// its addresses allow.
__global__ void gather(const Runs* samples) {
  const Runs& runs = samples[blockIdx.y];
  uint64_t bits = reinterpret_cast<uint64_t>(runs.from) | reinterpret_cast<uint64_t>(runs.to) |
                  static_cast<uint64_t>(runs.length);
  for (int axis = 0; axis < runs.rank; ++axis) bits |= static_cast<uint64_t>(runs.strides[axis]);
  if (bits % 16 == 0) {
    gather_words<uint4>(runs);
  } else if (bits % 4 == 0) {
    gather_words<uint32_t>(runs);
  } else {
    gather_words<uint8_t>(runs);
  }
}

}  // namespace

void gather_on_stream(const std::vector<Runs>& samples, Work& work) {
  int64_t largest = 0;
  for (const Runs& runs : samples) largest = std::max(largest, runs.count * runs.length);
  const dim3 grid(std::min(div_up(largest, kBytesPerBlock), kMostBlocksPerSample), samples.size());
  launch<gather>(grid, kThreads, work.stream(), work.upload(samples));
}

}  // namespace feedline
