#include <algorithm>

#include "data/element.h"
#include "ops/common/convert.h"
#include "ops/common/tasks.cuh"

namespace feedline {
namespace {

constexpr int kElementsPerBlock = 4 * kTaskThreads;
constexpr int64_t kMostBlocks = 4096;

struct Stretch {
  const void* from;
  void* to;
  int64_t count;
};

// Bound by memory, or for small batches by the launch, so the types are switched on here rather
// than compiled into 169 kernels.
__global__ void cast(const __grid_constant__ Tasks<Stretch> tasks, DType from, DType to) {
  const Stretch stretch = tasks.mine();
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
  visit_dtype(to, [&](auto zero) {
    using To = decltype(zero);
#pragma unroll 1
    for (int64_t i = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x; i < stretch.count;
         i += step) {
      static_cast<To*>(stretch.to)[i] = load_as<To>(from, stretch.from, i);
    }
  });
}

// A packed batch is a single stretch, which needs no upload.
std::vector<Stretch> stretches_of(const Batch& input, const Batch& output) {
  const int64_t count = output.total_bytes() / size_of(output.dtype());
  // A failed sample may have elements in the input, but has none in the output.
  if (input.packed() && input.total_bytes() == count * size_of(input.dtype())) {
    return {{input.packed_data(), output.packed_data(), count}};
  }
  std::vector<Stretch> samples(output.size());
  for (int64_t i = 0; i < output.size(); ++i) {
    samples[i] = {input.data(i), output.data(i), output.elements(i)};
  }
  return samples;
}

}  // namespace

void convert_on_stream(const Batch& input, const Batch& output, Work& work) {
  const auto blocks_of = [](const Stretch& stretch) {
    return std::min(div_up(stretch.count, kElementsPerBlock), kMostBlocks);
  };
  launch_tasks<cast>(stretches_of(input, output), blocks_of, work, input.dtype(), output.dtype());
}

}  // namespace feedline
