// The tables of taps and weights of a batch's resized axes, on the GPU.
#pragma once

#include <type_traits>
#include <utility>
#include <vector>

#include "device/launch.cuh"
#include "device/work.h"
#include "ops/image/filter.h"

namespace feedline {

template <class WeightType>
struct DeviceTable {
  using Weight = WeightType;

  __device__ Taps taps_of(int32_t pixel) const {
    const int2 pair = __ldg(reinterpret_cast<const int2*>(taps + pixel));
    return {pair.x, pair.y};
  }
  __device__ const Weight* weights_of(int32_t pixel) const { return weights + pixel * pitch; }

  AxisMap map;
  Taps* taps;
  Weight* weights;
  int64_t pitch;
};

template <class Job>
__global__ void fill_tables(const Job* jobs) {
  const auto table = jobs[blockIdx.x].tables[blockIdx.y];
  fill_table(table.map, table.taps, table.weights, threadIdx.x, blockDim.x);
}

// Each job has an array `tables`, of which only the maps are set. The result's are filled.
template <class Job>
const Job* upload_with_tables(std::vector<Job>& jobs, Work& work) {
  constexpr int kThreads = 256;
  using Weight = std::remove_extent_t<decltype(Job::tables)>::Weight;
  int64_t tap_count = 0;
  int64_t weight_count = 0;
  for (Job& job : jobs) {
    for (auto& table : job.tables) {
      table.pitch = table.map.most_taps();
      tap_count += table.map.size;
      weight_count += table.map.size * table.pitch;
    }
  }
  Taps* taps = work.scratch<Taps>(tap_count);
  Weight* weights = work.scratch<Weight>(weight_count);
  for (Job& job : jobs) {
    for (auto& table : job.tables) {
      table.taps = std::exchange(taps, taps + table.map.size);
      table.weights = std::exchange(weights, weights + table.map.size * table.pitch);
    }
  }
  const Job* uploaded = work.upload(jobs);
  const dim3 grid(jobs.size(), std::extent_v<decltype(Job::tables)>);
  launch<fill_tables<Job>>(grid, kThreads, work.stream(), uploaded);
  return uploaded;
}

}  // namespace feedline
