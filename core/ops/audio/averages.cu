#include <algorithm>
#include <cmath>

#include "device/launch.cuh"
#include "ops/audio/averages.h"

namespace feedline {
namespace {

// Value k adds to the running sum k % kSums, and those sums are then added in halves.
constexpr int kSums = 1024;

FDL_HOST_DEVICE inline double term_of(const Average& average, double value) {
  return average.root_of_squares ? value * value : value;
}

FDL_HOST_DEVICE inline float result_of(const Average& average, double sum) {
  const double mean = average.count == 0 ? 0 : sum / static_cast<double>(average.count);
  return static_cast<float>(average.root_of_squares ? std::sqrt(mean) : mean);
}

// A block for each average. Bound by the latency of its loads, of which a clip has few.
__global__ void __launch_bounds__(kSums) average_each(const Average* averages, float* results) {
  __shared__ double sums[kSums];
  const Average average = averages[blockIdx.x];
  double sum = 0;
#pragma unroll 4
  for (int64_t k = threadIdx.x; k < average.count; k += kSums) {
    const int64_t run = average.run.quotient(k);
    const int64_t place = run * average.run_stride + (k - run * average.run.value()) * average.step;
    sum += term_of(average, average.from[place]);
  }
  sums[threadIdx.x] = sum;
  for (unsigned half = kSums / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) results[blockIdx.x] = result_of(average, sums[0]);
}

float average_on_host(const Average average) {
  double sums[kSums] = {};
  for (int64_t k = 0; k < average.count;) {
    const int64_t within = average.run.remainder(k);
    const float* from =
        average.from + average.run.quotient(k) * average.run_stride + within * average.step;
    const int64_t count =
        std::min({average.count - k, average.run.value() - within, kSums - k % kSums});
    double* to = sums + k % kSums;
    for (int64_t j = 0; j < count; ++j) to[j] += term_of(average, from[j * average.step]);
    k += count;
  }
  for (int half = kSums / 2; half > 0; half /= 2) {
    for (int j = 0; j < half; ++j) sums[j] += sums[j + half];
  }
  return result_of(average, sums[0]);
}

}  // namespace

const float* compute_averages(RunContext& ctx, const std::vector<Average>& averages) {
  Work& work = ctx.work();
  if (ctx.on_gpu()) {
    float* results = work.scratch<float>(averages.size());
    launch<average_each>(averages.size(), kSums, work.stream(), work.upload(averages), results);
    return results;
  }
  float* results = work.scratch<float>(averages.size(), MemoryKind::kPageable);
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const auto is_earlier = [&](const Average& average) { return average.sample < i; };
    size_t k =
        std::partition_point(averages.begin(), averages.end(), is_earlier) - averages.begin();
    for (; k < averages.size() && averages[k].sample == i; ++k) {
      results[k] = average_on_host(averages[k]);
    }
  });
  return results;
}

}  // namespace feedline
