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
__device__ void gather(const Runs& runs) {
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

__global__ void gather_many(const Runs* samples) { gather(samples[blockIdx.y]); }

// Needs no upload, which would cost more than a small copy itself.
__global__ void gather_one(const __grid_constant__ Runs runs) { gather(runs); }

}  // namespace

void gather_on_stream(const std::vector<Runs>& samples, Work& work) {
  int64_t largest = 0;
  for (const Runs& runs : samples) largest = std::max(largest, runs.count * runs.length);
  const dim3 grid(std::min(div_up(largest, kBytesPerBlock), kMostBlocksPerSample), samples.size());
  if (samples.size() == 1) {
    launch<gather_one>(grid, kThreads, work.stream(), samples[0]);
  } else {
    launch<gather_many>(grid, kThreads, work.stream(), work.upload(samples));
  }
}

}  // namespace feedline
