#include <algorithm>

#include "data/element.h"
#include "device/launch.cuh"
#include "ops/tensor/cast.h"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kElementsPerBlock = 4 * kThreads;
constexpr int64_t kMostBlocks = 4096;

struct Stretch {
  const void* from;
  void* to;
  int64_t count;
};

// Converts `all` if `samples` is null. Bound by memory, or for small batches by the launch, so the
// types are switched on here rather than compiled into 169 kernels.
__global__ void cast(DType from, DType to, Stretch all, const Stretch* samples) {
  const Stretch stretch = samples == nullptr ? all : samples[blockIdx.y];
  const int64_t step = int64_t{gridDim.x} * kThreads;
  visit_dtype(to, [&](auto zero) {
    using To = decltype(zero);
#pragma unroll 1
    for (int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x; i < stretch.count; i += step) {
      static_cast<To*>(stretch.to)[i] = load_as<To>(from, stretch.from, i);
    }
  });
}

int64_t blocks_for(int64_t count) {
  return std::min(div_up(count, kElementsPerBlock), kMostBlocks);
}

}  // namespace

void cast_on_stream(const Batch& input, const Batch& output, Work& work) {
  const int64_t count = output.total_bytes() / size_of(output.dtype());
  // A failed sample may have elements in the input, but has none in the output.
  if (input.packed() && input.total_bytes() == count * size_of(input.dtype())) {
    launch<cast>(blocks_for(count), kThreads, work.stream(), input.dtype(), output.dtype(),
                 Stretch{input.packed_data(), output.packed_data(), count}, nullptr);
    return;
  }
  std::vector<Stretch> samples;
  int64_t largest = 0;
  for (int64_t i = 0; i < output.size(); ++i) {
    samples.push_back({input.data(i), output.data(i), output.elements(i)});
    largest = std::max(largest, output.elements(i));
  }
  launch<cast>(dim3(blocks_for(largest), samples.size()), kThreads, work.stream(), input.dtype(),
               output.dtype(), Stretch{}, work.upload(samples));
}

}  // namespace feedline
