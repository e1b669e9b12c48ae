// Reads a deflate stream, whose bits count from the lowest of each byte.
#pragma once

#include <cstdint>

#include "codec/stages/intrinsics.h"

namespace feedline::png {

// The 32 bits from `position` on.
FDL_INLINE uint32_t peek_at(const uint32_t* words, uint32_t position) {
  return low_bits_at(words[position / 32], words[position / 32 + 1], position);
}

// It keeps three words in registers, and so asks for each a few tokens before it is needed.
class BitReader {
 public:
  FDL_INLINE BitReader(const uint32_t* words, uint32_t position)
      : words_(words),
        position_(position),
        low_(words[position / 32]),
        high_(words[position / 32 + 1]),
        ahead_(words[position / 32 + 2]) {}

  FDL_INLINE uint32_t position() const { return position_; }

  // The next 32 bits.
  FDL_INLINE uint32_t peek() const { return low_bits_at(low_, high_, position_); }

  // Fewer than 32 bits.
  FDL_INLINE void skip(uint32_t count) {
    const uint32_t before = position_;
    position_ += count;
    if (((before ^ position_) & 32) == 0) return;
    low_ = high_;
    high_ = ahead_;
    ahead_ = words_[position_ / 32 + 2];
  }

  FDL_INLINE uint32_t take(uint32_t count) {
    const uint32_t bits = peek() & ~(~0U << count);
    skip(count);
    return bits;
  }

 private:
  const uint32_t* words_;
  uint32_t position_;
  uint32_t low_;
  uint32_t high_;
  uint32_t ahead_;
};

}  // namespace feedline::png
