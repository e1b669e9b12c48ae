// Gathering a strided sample into dense memory, on the host or by a kernel.
#pragma once

#include <vector>

#include "data/batch.h"
#include "device/work.h"

namespace feedline {

// A sample as equally long runs of contiguous bytes, found by the axes outside them.
struct Runs {
  const std::byte* from;
  std::byte* to;
  int64_t count;
  int64_t length;
  int rank;
  int64_t extents[kMaxRank];
  int64_t strides[kMaxRank];

  FDL_HOST_DEVICE const std::byte* start_of(int64_t run) const {
    int64_t offset = 0;
    for (int axis = rank - 1; axis > 0; --axis) {
      offset += run % extents[axis] * strides[axis];
      run /= extents[axis];
    }
    return from + offset + (rank > 0 ? run * strides[0] : 0);
  }
};

// The runs that pack the batch's samples back to back at `to`.
std::vector<Runs> find_runs(const Batch& batch, std::byte* to);

void gather_on_host(const std::vector<Runs>& samples);

// One launch. Both ends are device or pinned memory.
void gather_on_stream(const std::vector<Runs>& samples, Work& work);

}  // namespace feedline
