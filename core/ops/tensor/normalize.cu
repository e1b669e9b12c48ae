// Three launches, since a group's sums must be complete before any of it is written: sums over
// parts of the groups, a scaling for each group, and the output.
#include "data/element.h"
#include "ops/common/tasks.cuh"
#include "ops/tensor/normalize.h"

namespace feedline::tensor {
namespace {

constexpr int kInFlight = 8;  // Loads of each thread.
constexpr int kTile = kInFlight * kTaskThreads;
static_assert(Summation::kMostLanes <= kTaskThreads);

// A thread block sums one part of `width` groups, with `depth` threads for each; see Summation.
struct Sample {
  Grouped grouped;
  int64_t group_size;
  int64_t part_size;
  int64_t first_moments;
  int parts;
  int width;
  int depth;
  bool interleaved;  // Neighbouring elements are of different groups.
};

Sample plan_sample(const Grouped& grouped, int64_t first_moments) {
  const Summation order(grouped);
  return {
      .grouped = grouped,
      .group_size = order.group_size,
      .part_size = order.part_size,
      .first_moments = first_moments,
      .parts = order.parts,
      .width = static_cast<int>(std::min<int64_t>(kTaskThreads / order.depth, grouped.num_groups)),
      .depth = order.depth,
      .interleaved = grouped.groups.has_last_axis()};
}

__host__ __device__ int64_t tiles_to_measure(const Sample& sample) {
  return div_up(sample.grouped.num_groups, sample.width) * sample.parts;
}

__device__ void load(DType dtype, const void* data, const int64_t (&places)[kInFlight],
                     double (&values)[kInFlight]) {
  visit_dtype(dtype, [&](auto zero) {
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      values[k] = convert<double>(static_cast<const decltype(zero)*>(data)[places[k]]);
    }
  });
}

// Every `depth`-th of a group's members from `begin` to `end`.
__device__ Sums sum_members(const Sample& sample, DType dtype, int64_t origin, double pivot,
                            int64_t begin, int64_t end) {
  Sums sums = {};
  for (int64_t member = begin; member < end; member += kInFlight * sample.depth) {
    int64_t places[kInFlight];
    double values[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int64_t at = member + k * sample.depth;
      // Past the end it reads the pivot, which adds nothing.
      places[k] = origin + (at < end ? sample.grouped.members.first_use_of(at) : 0);
    }
    load(dtype, sample.grouped.in, places, values);
    for (const double value : values) {
      sums.linear += value - pivot;
      sums.square += (value - pivot) * (value - pivot);
    }
  }
  return sums;
}

__global__ void __launch_bounds__(kTaskThreads, 4)
    measure(const __grid_constant__ Tasks<Sample> tasks, DType dtype, Moments* moments) {
  __shared__ Sums sums[kTaskThreads];
  const Sample& sample = tasks.mine();
  const Grouped& grouped = sample.grouped;
  const int thread = threadIdx.x;
  const bool interleaved = sample.interleaved;
  const int column = interleaved ? thread % sample.width : thread / sample.depth;
  const int lane = interleaved ? thread / sample.width : thread % sample.depth;
  const int lane_step = interleaved ? sample.width : 1;
  for (int64_t tile = blockIdx.x; tile < tiles_to_measure(sample); tile += gridDim.x) {
    const int64_t group = tile / sample.parts * sample.width + column;
    const int64_t part = tile % sample.parts;
    const int64_t begin = part * sample.part_size;
    const int64_t end = min(begin + sample.part_size, sample.group_size);
    const bool active = column < sample.width && lane < sample.depth && group < grouped.num_groups;
    double pivot = 0;
    if (active) {
      const int64_t origin = grouped.groups.first_use_of(group);
      pivot = load_as<double>(dtype, grouped.in, origin);
      sums[thread] = sum_members(sample, dtype, origin, pivot, begin + lane, end);
    }
    for (int left = sample.depth; left > 1; left = div_up(left, 2)) {
      __syncthreads();
      if (!active || lane >= left / 2) continue;
      const Sums other = sums[thread + div_up(left, 2) * lane_step];
      sums[thread] = {sums[thread].linear + other.linear, sums[thread].square + other.square};
    }
    if (active && lane == 0) {
      moments[sample.first_moments + group * sample.parts + part] =
          Moments::of(end - begin, pivot, sums[thread]);
    }
    __syncthreads();
  }
}

// Across the batch, the one row of blocks merges all samples.
__global__ void settle(Normalization rule, const Sample* samples, int64_t count,
                       const Moments* moments, const Given* given, Scaling* scalings) {
  samples += blockIdx.y;
  const Grouped& grouped = samples->grouped;
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
  for (int64_t g = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x; g < grouped.num_groups;
       g += step) {
    Moments total;
    for (int64_t i = 0; i < count && rule.measures(); ++i) {
      const Moments* parts = moments + samples[i].first_moments + g * samples[i].parts;
      for (int part = 0; part < samples[i].parts; ++part) total.merge(parts[part]);
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t at = samples[i].grouped.first_group + g;
      scalings[at] = rule.scaling(total, given != nullptr ? given[at] : Given());
    }
  }
}

__global__ void __launch_bounds__(kTaskThreads, 4)
    rescale(const __grid_constant__ Tasks<Sample> tasks, Normalization rule,
            const Scaling* scalings) {
  const Grouped& grouped = tasks.mine().grouped;
  const int64_t step = int64_t{gridDim.x} * kTile;
  for (int64_t i = int64_t{blockIdx.x} * kTile + threadIdx.x; i < grouped.count; i += step) {
    int64_t places[kInFlight];
    double values[kInFlight];
    for (int k = 0; k < kInFlight; ++k) places[k] = min(i + k * kTaskThreads, grouped.count - 1);
    load(rule.from, grouped.in, places, values);
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const Scaling scaling = scalings[grouped.first_group + grouped.groups.source_of(places[k])];
      values[k] = (values[k] - scaling.mean) * scaling.factor + rule.shift;
    }
    visit_dtype(rule.to, [&](auto zero) {
      using To = decltype(zero);
      To* out = static_cast<To*>(grouped.out) + i;
      const int64_t left = grouped.count - i;
#pragma unroll
      for (int k = 0; k < kInFlight; ++k) {
        if (k * kTaskThreads < left) out[k * kTaskThreads] = convert<To>(values[k]);
      }
    });
  }
}

}  // namespace

void normalize_on_stream(const Normalization& rule, const std::vector<Grouped>& grouped,
                         const std::vector<Given>& given, Work& work) {
  if (grouped.empty()) return;
  std::vector<Sample> samples;
  int64_t num_moments = 0;
  int64_t most_groups = 0;
  int64_t most_tiles = 0;
  int64_t largest = 0;
  for (const Grouped& each : grouped) {
    samples.push_back(plan_sample(each, num_moments));
    num_moments += each.num_groups * samples.back().parts;
    most_groups = std::max(most_groups, each.num_groups);
    most_tiles = std::max(most_tiles, tiles_to_measure(samples.back()));
    largest = std::max(largest, each.count);
  }
  const int64_t count = std::ssize(samples);
  const Tasks<Sample> tasks = {.all = work.upload(samples)};
  Moments* moments = rule.measures() ? work.scratch<Moments>(num_moments) : nullptr;
  auto* scalings = work.scratch<Scaling>(grouped.back().first_group + grouped.back().num_groups);
  if (rule.measures()) {
    launch<measure>(grid_for_tasks(most_tiles, count), kTaskThreads, work.stream(), tasks,
                    rule.from, moments);
  }
  launch<settle>(grid_for_tasks(div_up(most_groups, kTaskThreads), rule.across_batch ? 1 : count),
                 kTaskThreads, work.stream(), rule, tasks.all, rule.across_batch ? count : 1,
                 moments, given.empty() ? nullptr : work.upload(given), scalings);
  launch<rescale>(grid_for_tasks(div_up(largest, 8 * kTile), count), kTaskThreads, work.stream(),
                  tasks, rule, scalings);
}

}  // namespace feedline::tensor
