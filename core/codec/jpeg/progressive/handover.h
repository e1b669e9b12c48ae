// How the thread block of a scan hands its masks to those of later scans, while all of them run.
#pragma once

#include <cstdint>

#include "codec/stages/intrinsics.h"

namespace feedline::jpeg::progressive {

// Scans of different bands may add to one mask at the same time.
FDL_INLINE void add_to_mask(uint64_t& mask, uint64_t coefficients) {
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<unsigned long long*>(&mask), coefficients);
#else
  mask |= coefficients;
#endif
}

FDL_INLINE uint64_t read_mask(const uint64_t& mask) {
  return static_cast<const volatile uint64_t&>(mask);
}

// For one thread, in the phase after those in which its thread block has added to the masks.
FDL_INLINE void announce(uint32_t& blocks_done, uint32_t count) {
#ifdef __CUDA_ARCH__
  __threadfence();
#endif
  static_cast<volatile uint32_t&>(blocks_done) = count;
}

// Waits for `count` blocks, and returns how many are done. Their masks may be read from the next
// phase on. The host runs the scans one after another, so there it returns at once.
FDL_INLINE uint32_t await(const uint32_t& blocks_done, uint32_t count) {
  const volatile uint32_t& shared_count = blocks_done;
  uint32_t done = shared_count;
  for (; done < count; done = shared_count) {
#ifdef __CUDA_ARCH__
    __nanosleep(500);
#endif
  }
#ifdef __CUDA_ARCH__
  __threadfence();
#endif
  return done;
}

}  // namespace feedline::jpeg::progressive
