// What the threads of a CUDA block do together, written so that the host can run it too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "codec/stages/intrinsics.h"

namespace feedline {

inline constexpr uint32_t kWarpSize = 32;

// A stage is a sequence of phases. Code between them runs on every thread of the block, and must
// take the same path on all. Threads pass values from one phase to the next in shared memory.
template <uint32_t kSize>
struct ThreadBlock {
  static_assert(kSize >= kWarpSize && std::has_single_bit(kSize));
  static constexpr uint32_t kThreads = kSize;

  // Calls body(thread) for every thread, then waits for all.
  template <class Body>
  static FDL_INLINE void phase(Body body) {
#ifdef __CUDA_ARCH__
    body(threadIdx.x);
    __syncthreads();
#else
    // Out of order, so that tests fail if a thread counts on another within a phase.
    for (uint32_t i = 0; i < kThreads; ++i) body((i * 101 + 7) % kThreads);
#endif
  }

  // A local variable of a stage, in which each thread keeps a value of its own between phases.
  template <class T>
  struct PerThread {
#ifdef __CUDA_ARCH__
    FDL_INLINE T& operator[](uint32_t) { return value; }

    T value;
#else
    FDL_INLINE T& operator[](uint32_t thread) { return values[thread]; }

    T values[kThreads];
#endif
  };

  // Lives in shared memory. Each thread sets its own value in the phase before `run`, and finds
  // there the sum of those before it in the phase after.
  struct PrefixSum {
    FDL_INLINE void run() {
#ifdef __CUDA_ARCH__
      const uint32_t lane = threadIdx.x % kWarpSize;
      const uint32_t warp = threadIdx.x / kWarpSize;
      const uint32_t own = values[threadIdx.x];
      uint32_t sum = own;
      FDL_UNROLL
      for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
        const uint32_t other = __shfl_up_sync(~0U, sum, distance);
        if (lane >= distance) sum += other;
      }
      if (lane == kWarpSize - 1) warp_totals[warp] = sum;
      __syncthreads();
      FDL_UNROLL
      for (uint32_t i = 0; i + 1 < kThreads / kWarpSize; ++i) sum += i < warp ? warp_totals[i] : 0;
      values[threadIdx.x] = sum - own;
      if (threadIdx.x == kThreads - 1) total = sum;
      __syncthreads();
#else
      total = 0;
      for (uint32_t& value : values) value = (total += value) - value;
#endif
    }

    // For any number of items: put(i, sum) receives the sum of get(j) over all j < i.
    template <class Get, class Put>
    FDL_INLINE void run_over(uint32_t count, Get get, Put put) {
      const uint32_t share = div_up(count, kThreads);
      phase([&](uint32_t thread) {
        uint32_t sum = 0;
        for (uint32_t i = thread * share; i < std::min(count, (thread + 1) * share); ++i) {
          sum += get(i);
        }
        values[thread] = sum;
      });
      run();
      phase([&](uint32_t thread) {
        uint32_t sum = values[thread];
        for (uint32_t i = thread * share; i < std::min(count, (thread + 1) * share); ++i) {
          const uint32_t own = get(i);
          put(i, sum);
          sum += own;
        }
      });
    }

    uint32_t values[kThreads];
    uint32_t warp_totals[kThreads / kWarpSize];
    uint32_t total;
  };

  // One thread's share of a copy between aligned arrays, rounded up to whole vectors.
  static FDL_INLINE void copy_vectors(void* to, const void* from, uint32_t bytes, uint32_t thread) {
    for (uint32_t at = thread * kVectorBytes; at < bytes; at += kThreads * kVectorBytes) {
      store(static_cast<uint8_t*>(to) + at, load<Words<4>>(static_cast<const uint8_t*>(from) + at));
    }
  }

  // One thread's share of a copy of bytes [begin, end) between aligned arrays. It touches no
  // others, because they are another block's.
  static FDL_INLINE void copy_exactly(uint8_t* to, const uint8_t* from, uint32_t begin,
                                      uint32_t end, uint32_t thread) {
    const uint32_t head_end = std::min(round_up(begin, kVectorBytes), end);
    const uint32_t tail = std::max(end - end % kVectorBytes, head_end);
    FDL_NO_UNROLL
    for (uint32_t at = head_end + thread * kVectorBytes; at < tail; at += kThreads * kVectorBytes) {
      store(to + at, load<Words<4>>(from + at));
    }
    const bool in_head = thread < kVectorBytes;
    const uint32_t at = in_head ? begin + thread : tail + thread - kVectorBytes;
    if (at < (in_head ? head_end : end)) to[at] = from[at];
  }
};

}  // namespace feedline
