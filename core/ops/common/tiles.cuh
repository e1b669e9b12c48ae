// A grid for jobs of very different sizes: a block for each tile of each job, and none idle.
#pragma once

#include <vector>

#include "base/error.h"
#include "device/launch.cuh"
#include "device/work.h"

namespace feedline {

// Jobs in device memory, each cut into tiles. The tiles of all jobs are numbered in one row.
template <class Job>
struct Tiles {
  struct Entry {
    int64_t first_tile;
    Job job;
  };

  struct Tile {
    const Job& job;
    int64_t index;  // Among the job's tiles.
    int job_index;  // Among the jobs that have tiles.
  };

  const Entry* entries;
  int jobs;
  int64_t count;

  __device__ Tile operator[](int64_t tile) const {
    int low = 0;
    for (int high = jobs; high - low > 1;) {
      const int middle = (low + high) / 2;
      (entries[middle].first_tile <= tile ? low : high) = middle;
    }
    return {entries[low].job, tile - entries[low].first_tile, low};
  }
};

template <class Job, class Count>
Tiles<Job> upload_tiles(const std::vector<Job>& jobs, Work& work, const Count& tiles_of) {
  std::vector<typename Tiles<Job>::Entry> entries;
  int64_t count = 0;
  for (const Job& job : jobs) {
    const int64_t tiles = tiles_of(job);
    if (tiles > 0) entries.push_back({count, job});
    count += tiles;
  }
  require(count <= INT32_MAX, "the batch is too large");
  return {work.upload(entries), static_cast<int>(entries.size()), count};
}

}  // namespace feedline
