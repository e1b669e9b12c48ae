// A grid for tasks of similar size: a row of blocks for each task, and a block for each tile.
#pragma once

#include <algorithm>
#include <vector>

#include "data/batch.h"
#include "device/launch.cuh"
#include "device/work.h"

namespace feedline {

constexpr int kTaskThreads = 256;

// A kernel's first parameter. A single task travels in it, which saves the upload.
template <class Task>
struct Tasks {
  Task only;
  const Task* all;

  // This thread block's task, in shared memory. Every thread calls it, once.
  __device__ const Task& mine() const {
    constexpr int kWords = sizeof(Task) / sizeof(uint64_t);
    static_assert(alignof(Task) == sizeof(uint64_t) && kWords <= kTaskThreads);
    __shared__ uint64_t words[kWords];
    const auto* from = reinterpret_cast<const uint64_t*>(all != nullptr ? all + blockIdx.y : &only);
    if (threadIdx.x < kWords) words[threadIdx.x] = from[threadIdx.x];
    __syncthreads();
    return *reinterpret_cast<const Task*>(words);
  }
};

// The kernel takes the tiles from blockIdx.x on, in steps of gridDim.x.
inline dim3 grid_for_tasks(int64_t most_tiles, int64_t num_tasks) {
  // Bounds the idle blocks that one large task among small ones would start.
  constexpr int64_t kMostBlocks = 1 << 16;
  return dim3(std::min(most_tiles, std::max<int64_t>(kMostBlocks / num_tasks, 16)), num_tasks);
}

template <auto Kernel, class Task, class TilesOf, class... Args>
void launch_tasks(const std::vector<Task>& tasks, const TilesOf& tiles_of, Work& work,
                  Args... args) {
  int64_t tiles = 0;
  for (const Task& task : tasks) tiles = std::max<int64_t>(tiles, tiles_of(task));
  if (tiles == 0) return;
  const int64_t count = std::ssize(tasks);
  const Task* all = count > 1 ? work.upload(tasks) : nullptr;
  for (int64_t first = 0; first < count; first += kMaxBatchSize) {
    const dim3 grid = grid_for_tasks(tiles, std::min(count - first, kMaxBatchSize));
    launch<Kernel>(grid, kTaskThreads, work.stream(), Tasks<Task>{tasks[0], all + first}, args...);
  }
}

}  // namespace feedline
