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

// The masks of the first `count` blocks may be read in the next phase. The host runs the scans one
// after another, so there it returns at once.
FDL_INLINE void await(const uint32_t& blocks_done, uint32_t count) {
  while (static_cast<const volatile uint32_t&>(blocks_done) < count) {
#ifdef __CUDA_ARCH__
    __nanosleep(500);
#endif
  }
#ifdef __CUDA_ARCH__
  __threadfence();
#endif
}

}  // namespace feedline::jpeg::progressive
