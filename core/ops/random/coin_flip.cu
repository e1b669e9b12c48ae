#include <algorithm>

#include "device/launch.cuh"
#include "ops/random/coin_flip.h"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostBlocksPerSample = 1024;

__global__ void flip(const Coins* samples, DType dtype) {
  const Coins coins = samples[blockIdx.y];
  const int64_t step = int64_t{gridDim.x} * kThreads;
  for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < coins.count; i += step) {
    coins.flip(i, dtype);
  }
}

}  // namespace

void flip_on_stream(const std::vector<Coins>& samples, DType dtype, Work& work) {
  int64_t largest = 0;
  for (const Coins& coins : samples) largest = std::max(largest, coins.count);
  const dim3 grid(std::min(div_up(largest, kThreads), kMostBlocksPerSample), samples.size());
  launch<flip>(grid, kThreads, work.stream(), work.upload(samples), dtype);
}

}  // namespace feedline
