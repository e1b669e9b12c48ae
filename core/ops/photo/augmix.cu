#include "ops/common/tasks.cuh"
#include "ops/photo/augmix.h"

namespace feedline::photo {
namespace {

constexpr int64_t kElementsPerBlock = 16 * kTaskThreads;

__global__ void __launch_bounds__(kTaskThreads) mix(Tasks<Mixture> mixtures) {
  const Mixture& mixture = mixtures.mine();
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
#pragma unroll 1
  for (int64_t k = blockIdx.x * kTaskThreads + threadIdx.x; k < mixture.elements; k += step) {
    mixture.mix(k);
  }
}

}  // namespace

void mix_on_stream(const std::vector<Mixture>& mixtures, Work& work) {
  launch_tasks<mix>(
      mixtures, [](const Mixture& each) { return div_up(each.elements, kElementsPerBlock); }, work);
}

}  // namespace feedline::photo
