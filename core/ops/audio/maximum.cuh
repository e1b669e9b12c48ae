// Finding the largest of many values across the blocks of a grid.
#pragma once

#include "device/cuda.h"
#include "device/work.h"

namespace feedline {

// The type of CUDA's 64-bit atomics.
using Maximum = unsigned long long;

// Room for results that start at zero.
template <class T>
T* zeroed_scratch(size_t count, Work& work) {
  T* scratch = work.scratch<T>(count);
  check(cudaMemsetAsync(scratch, 0, count * sizeof(T), work.stream()), "clear memory");
  return scratch;
}

// Raises the maximum to the values of a whole warp.
__device__ inline void raise(Maximum& maximum, Maximum value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(~0U, value, distance));
  }
  if (threadIdx.x % warpSize == 0 && value != 0) atomicMax(&maximum, value);
}

}  // namespace feedline
