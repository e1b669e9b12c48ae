// A random permutation of which any one place can be computed by itself.
#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "op/random.h"

namespace feedline {

// What stands at `position` when the numbers below `size` are permuted by `key`. A Feistel network
// permutes the numbers below a power of four, and is applied until the result is in range. Stored
// checkpoints rely on it, so it must never change.
inline int64_t permuted(uint64_t key, int64_t size, int64_t position) {
  constexpr uint64_t kRounds = 8;
  constexpr int kLeastHalfBits = 4;  // Narrower halves shuffle tiny sets unevenly.
  const int bits = std::bit_width(static_cast<uint64_t>(size - 1));
  const int half_bits = std::max(div_up(bits, 2), kLeastHalfBits);
  const uint64_t mask = (uint64_t{1} << half_bits) - 1;
  do {
    uint64_t left = position >> half_bits;
    uint64_t right = position & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      left = std::exchange(right, (left + philox(key, {right, round}).low) & mask);
    }
    position = static_cast<int64_t>(left << half_bits | right);
  } while (position >= size);
  return position;
}

}  // namespace feedline
