// Counter-based random numbers, the same on the CPU and the GPU.
#pragma once

#include <cstdint>

#include "base/host_device.h"

namespace feedline {

struct Bits128 {
  uint64_t low;
  uint64_t high;
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
FDL_HOST_DEVICE inline Bits128 philox(uint64_t key, Bits128 counter) {
  auto key0 = static_cast<uint32_t>(key);
  auto key1 = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t product0 = (counter.low & 0xFFFFFFFF) * 0xD2511F53;
    const uint64_t product1 = (counter.high & 0xFFFFFFFF) * 0xCD9E8D57;
    counter = {(((product1 ^ counter.low) >> 32) ^ key0) | (product1 << 32),
               (((product0 ^ counter.high) >> 32) ^ key1) | (product0 << 32)};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

// Random nodes count from 0; these stand for the other users of a seed.
constexpr int64_t kOwnSeedOrdinal = -1;
constexpr int64_t kShuffleOrdinal = -2;

FDL_HOST_DEVICE inline uint64_t random_key(int64_t seed, int64_t ordinal, int64_t epoch) {
  return philox(seed, {static_cast<uint64_t>(ordinal), static_cast<uint64_t>(epoch)}).low;
}

// One sample's sequence of draws. Stored results depend on it, so it must never change.
class Random {
 public:
  FDL_HOST_DEVICE Random(uint64_t key, int64_t position) : key_(key), position_(position) {}

  uint64_t key() const { return key_; }
  uint64_t position() const { return position_; }

  // Draw number `index`, whatever has been drawn so far.
  FDL_HOST_DEVICE uint64_t bits_at(uint64_t index) const {
    return philox(key_, {position_, index}).low;
  }
  FDL_HOST_DEVICE double uniform_at(uint64_t index) const {
    return static_cast<double>(bits_at(index) >> 11) * 0x1p-53;
  }

  // The next draw, in [0, 1).
  FDL_HOST_DEVICE double uniform() { return uniform_at(drawn_++); }

  // The next draw, from 0 to count - 1.
  FDL_HOST_DEVICE int64_t below(int64_t count) {
    return static_cast<int64_t>(bits_at(drawn_++) % static_cast<uint64_t>(count));
  }

 private:
  uint64_t key_;
  uint64_t position_;
  uint64_t drawn_ = 0;
};

}  // namespace feedline
