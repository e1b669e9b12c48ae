// Looks up Huffman codes. Unlike a sequential scan's tables these keep the symbol, because a
// progressive scan has fifteen ways to end a band.
#pragma once

#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg::progressive {

// The first `count` bits of a window, for a count below 32.
FDL_INLINE uint32_t leading_bits(uint32_t window, uint32_t count) {
  return bits_at(0, window, count);
}

// A code's length and symbol. Functions that take a `window` want the 32 bits of the stream that
// start with the code.
struct Code {
  // The length of a code that the table lacks. Its symbol is zero.
  static constexpr uint32_t kInvalidLength = kMaxCodeBits + 1;

  FDL_INLINE uint32_t length() const { return packed >> 8; }
  FDL_INLINE bool is_valid() const { return length() != kInvalidLength; }
  FDL_INLINE uint32_t zeros() const { return packed >> 4 & 15; }
  FDL_INLINE uint32_t magnitude_bits() const { return packed & 15; }

  // Such a code has `zeros()` more bits, which count the empty blocks that follow.
  FDL_INLINE bool ends_band() const { return magnitude_bits() == 0 && zeros() != 15; }

  // With the bits that follow it.
  FDL_INLINE uint32_t bits() const { return length() + (ends_band() ? zeros() : magnitude_bits()); }

  FDL_INLINE int value(uint32_t window) const {
    const uint32_t mask = (1U << magnitude_bits()) - 1;
    const uint32_t magnitude = leading_bits(window << length(), magnitude_bits());
    return static_cast<int>(magnitude > mask / 2 ? magnitude : magnitude - mask);
  }

  FDL_INLINE uint32_t empty_blocks(uint32_t window) const {
    return (1U << zeros()) - 1 + leading_bits(window << length(), zeros());
  }

  uint32_t packed;
};

struct alignas(kVectorBytes) CodeTable {
  static constexpr uint32_t kQuickBits = 10;

  FDL_INLINE Code quick_code(uint32_t window) const { return {quick[window >> (32 - kQuickBits)]}; }

  FDL_INLINE Code find(uint32_t window) const {
    const Code code = quick_code(window);
    return code.packed != 0 ? code : search<kQuickBits + 1>(window);
  }

  // For a code of at least kShortest bits.
  template <uint32_t kShortest>
  FDL_INLINE Code search(uint32_t window) const {
    const uint32_t start = window >> (32 - kMaxCodeBits);
    uint32_t length = kShortest;
    FDL_UNROLL
    for (uint32_t i = kShortest - 1; i < kMaxCodeBits; ++i) length += start >= limits[i] ? 1 : 0;
    if (length == Code::kInvalidLength) return {length << 8};
    return {length << 8 | symbols[offsets[length - 1] + leading_bits(window, length)]};
  }

  uint16_t quick[1 << kQuickBits];  // A Code, or zero if it is longer.
  uint32_t limits[kMaxCodeBits];    // For each length, the first 16 bits that start a longer code.
  uint32_t offsets[kMaxCodeBits];   // For each length, from a code to the index of its symbol.
  uint8_t symbols[256];
};

}  // namespace feedline::jpeg::progressive
