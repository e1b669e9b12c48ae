// Two launches: the totals of the groups' parts, and then each group's result.
#include "ops/common/tasks.cuh"
#include "ops/tensor/reduce.h"

namespace feedline::tensor {
namespace {

static_assert(Summation::kMostLanes <= kTaskThreads);

// A thread block totals one part of `width` groups, with `depth` threads for each.
struct Task {
  Reduced sample;
  int64_t first_total;
  int width;
  bool interleaved;  // Neighbouring elements are of different groups.
};

__host__ __device__ int64_t count_tiles(const Task& task) {
  return div_up(task.sample.grouped.num_groups, task.width) * task.sample.parts;
}

template <class Total>
__device__ Total total_of_lane(const Reduction& rule, const Reduced& sample, int64_t group,
                               int64_t begin, int64_t end) {
  const Grouped& grouped = sample.grouped;
  const int64_t origin = grouped.groups.first_use_of(group);
  const double centre = rule.centre_of(sample, group);
  auto total = rule.identity<Total>();
#pragma unroll 1
  for (int64_t member = begin; member < end; member += sample.depth) {
    const int64_t at = origin + grouped.members.first_use_of(member);
    total = rule.joined(total, rule.term(load_as<Total>(rule.from, grouped.in, at), centre));
  }
  return total;
}

template <class Total>
__global__ void __launch_bounds__(kTaskThreads, 4)
    total_parts(const __grid_constant__ Tasks<Task> tasks, Reduction rule, Total* totals) {
  __shared__ Total lanes[kTaskThreads];
  const Task& task = tasks.mine();
  const Reduced& sample = task.sample;
  const int thread = threadIdx.x;
  const int column = task.interleaved ? thread % task.width : thread / sample.depth;
  const int lane = task.interleaved ? thread / task.width : thread % sample.depth;
  const int lane_step = task.interleaved ? task.width : 1;
  for (int64_t tile = blockIdx.x; tile < count_tiles(task); tile += gridDim.x) {
    const int64_t group = tile / sample.parts * task.width + column;
    const int64_t part = tile % sample.parts;
    const int64_t begin = part * sample.part_size;
    const int64_t end = min(begin + sample.part_size, sample.group_size);
    const bool active =
        column < task.width && lane < sample.depth && group < sample.grouped.num_groups;
    if (active) lanes[thread] = total_of_lane<Total>(rule, sample, group, begin + lane, end);
    for (int left = sample.depth; left > 1; left = div_up(left, 2)) {
      __syncthreads();
      if (!active || lane >= left / 2) continue;
      lanes[thread] = rule.joined(lanes[thread], lanes[thread + div_up(left, 2) * lane_step]);
    }
    if (active && lane == 0) totals[task.first_total + group * sample.parts + part] = lanes[thread];
    __syncthreads();
  }
}

template <class Total>
__global__ void __launch_bounds__(kTaskThreads)
    finish_groups(const __grid_constant__ Tasks<Task> tasks, Reduction rule, const Total* totals) {
  const Task& task = tasks.mine();
  const Reduced& sample = task.sample;
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
#pragma unroll 1
  for (int64_t group = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x;
       group < sample.grouped.num_groups; group += step) {
    const Total* parts = totals + task.first_total + group * sample.parts;
    auto total = rule.identity<Total>();
#pragma unroll 1
    for (int part = 0; part < sample.parts; ++part) total = rule.joined(total, parts[part]);
    rule.store(sample, group, total);
  }
}

}  // namespace

void reduce_on_stream(const Reduction& rule, const std::vector<Reduced>& samples, Work& work) {
  if (samples.empty()) return;
  std::vector<Task> tasks;
  int64_t num_totals = 0;
  for (const Reduced& sample : samples) {
    const int64_t groups = sample.grouped.num_groups;
    const auto width = static_cast<int>(std::min<int64_t>(kTaskThreads / sample.depth, groups));
    tasks.push_back({sample, num_totals, width, sample.grouped.groups.has_last_axis()});
    num_totals += groups * sample.parts;
  }
  const auto count_group_tiles = [](const Task& task) {
    return div_up(task.sample.grouped.num_groups, kTaskThreads);
  };
  visit_total(rule, [&](auto zero) {
    using Total = decltype(zero);
    Total* totals = work.scratch<Total>(std::max<int64_t>(num_totals, 1));
    launch_tasks<total_parts<Total>>(tasks, count_tiles, work, rule, totals);
    launch_tasks<finish_groups<Total>>(tasks, count_group_tiles, work, rule, totals);
  });
}

}  // namespace feedline::tensor
