// Huffman decoding by table lookup.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

// The effect of a code and the magnitude bits after it, in 16 bits. Zero is "not in the table".
// Functions that take a `window` want the 32 bits of the stream that start with the code.
struct Step {
  static constexpr uint32_t kEndOfBlock = kCoefficients;  // As an advance.
  static constexpr uint32_t kNoSuchCode = 127;            // As an advance; it ends the block too.

  static FDL_INLINE Step of(uint32_t bits, uint32_t magnitude_bits, uint32_t advance) {
    return {bits | magnitude_bits << 5 | advance << 9};
  }

  FDL_INLINE uint32_t bits() const { return packed & 31; }
  FDL_INLINE uint32_t magnitude_bits() const { return (packed >> 5) & 15; }
  FDL_INLINE uint32_t code_bits() const { return bits() - magnitude_bits(); }
  FDL_INLINE uint32_t advance() const { return packed >> 9; }  // Along the zigzag.

  FDL_INLINE int value(uint32_t window) const {
    const uint32_t magnitude = bits_at(window, 0, packed - magnitude_bits());
    // One that starts with a zero is negative, and one less than the value.
    const auto sign = static_cast<uint32_t>(static_cast<int>(~magnitude) >> 31);
    return static_cast<int>(bits_at(sign, magnitude, magnitude_bits()) - sign);
  }

  uint32_t packed;
};

// The slow way, which builds the tables and serves the few codes that they lack.
FDL_INLINE Step search_code(const HuffmanCode& code, bool is_dc, uint32_t window) {
  uint32_t first_code = 0;
  uint32_t first_symbol = 0;
  // It is inlined into the hottest loops, which must stay small.
  FDL_NO_UNROLL
  for (uint32_t length = 1; length <= kMaxCodeBits; ++length) {
    const uint32_t count = code.counts[length - 1];
    const uint32_t rank = (window >> (32 - length)) - first_code;
    if (rank < count) {
      const uint32_t symbol = code.symbols[first_symbol + rank];
      const uint32_t size = symbol % 16;
      const uint32_t zeros = symbol / 16;
      const bool goes_on = is_dc || size != 0 || zeros == 15;
      return Step::of(length + size, size, goes_on ? zeros + 1 : Step::kEndOfBlock);
    }
    first_symbol += count;
    first_code = (first_code + count) * 2;
  }
  return Step::of(kMaxCodeBits, 0, Step::kNoSuchCode);
}

// One table has two resolutions. It is indexed by 10 bits in general, and by all 16 where the
// first 7 are ones, which is where canonical codes put the long ones. So a lookup is one load,
// with no second level to branch to. DC codes are short: their table keeps every fourth entry.
inline constexpr uint32_t kCoarseBits = 10;
inline constexpr uint32_t kFineEntries = 1 << (kMaxCodeBits - 7);
inline constexpr uint32_t kFirstFineCode = (1 << kMaxCodeBits) - kFineEntries;
inline constexpr uint32_t kCoarseEntries = kFirstFineCode >> (kMaxCodeBits - kCoarseBits);
inline constexpr uint32_t kAcEntries = kCoarseEntries + kFineEntries;
inline constexpr uint32_t kDcDroppedBits = 2;
inline constexpr uint32_t kDcEntries = kAcEntries >> kDcDroppedBits;

FDL_INLINE uint32_t table_index(uint32_t window) {
  const auto coarse = static_cast<int>(window >> (32 - kCoarseBits));
  const auto fine = static_cast<int>((window >> kMaxCodeBits) - (kFirstFineCode - kCoarseEntries));
  return std::max(coarse, fine);
}

// A pair's table for finding where blocks start: a SkimEntry for each AC entry, then for each DC
// one.
inline constexpr uint32_t kSkimTableWords = round_up(kAcEntries + kDcEntries, 4U);

// A pair's table for reading coefficients: one Step for each AC entry.
struct alignas(kVectorBytes) AcTable {
  uint16_t steps[kAcEntries];
};

// Reads a stream of bytes by words. It loads one word ahead and swaps its bytes only when its turn
// comes, so that no load lies on the path from one code to the next.
class BitReader {
 public:
  // `word` is the one that holds bit `position`.
  FDL_INLINE BitReader(const uint32_t* word, uint32_t position)
      : word_(word),
        position_(position),
        high_(swap_bytes(word[0])),
        low_(swap_bytes(word[1])),
        ahead_(word[2]) {}

  FDL_INLINE uint32_t position() const { return position_; }
  FDL_INLINE uint32_t window() const { return bits_at(high_, low_, position_); }

  // Both move on by at most 31 bits.
  FDL_INLINE void skip(uint32_t bits) { move_to(position_ + bits); }
  FDL_INLINE void move_to(uint32_t next) {
    if (((next ^ position_) & 32) != 0) {
      high_ = low_;
      low_ = swap_bytes(ahead_);
      ahead_ = word_[3];
      ++word_;
    }
    position_ = next;
  }

 private:
  const uint32_t* word_;
  uint32_t position_;
  uint32_t high_;
  uint32_t low_;
  uint32_t ahead_;
};

}  // namespace feedline::jpeg
