// The table entries with which a walk gets from one block to the next.
#pragma once

#include <cstdint>

#include "codec/jpeg/huffman.h"

namespace feedline::jpeg {

// Each of the four digits of `which` names a byte of the result, with 4 to 7 for those of `high`.
FDL_INLINE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t which) {
#ifdef __CUDA_ARCH__
  uint32_t picked = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(low), "r"(high), "r"(which));
  return picked;
#else
  const auto byte = [&](int i) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> (8 * (which >> (4 * i) & 7))) &
           255;
  };
  return byte(0) | byte(1) << 8 | byte(2) << 16 | byte(3) << 24;
#endif
}

// A number of bits of the stream, and in the top byte a number of places along the zigzag. So one
// addition moves a walk along both.
struct Stride {
  static constexpr uint32_t kPlace = 1 << 24;
  static constexpr uint32_t kEndOfBlock = 2 * kCoefficients;  // Among the places.

  // An unused code ends its block at a place at which no sound block does.
  static FDL_INLINE Stride of(Step step, bool is_dc) {
    uint32_t places = step.advance();
    if (step.advance() == Step::kEndOfBlock) places = kEndOfBlock;
    if (step.advance() == Step::kNoSuchCode) places = kCoefficients + (is_dc ? 1 : 0);
    return {step.bits() | places * kPlace};
  }

  // Less than kUnsound for a sum of strides at a place that only an unused code or too long a run
  // leads to.
  static FDL_INLINE uint32_t soundness(uint32_t sum) { return sum - (kCoefficients + 1) * kPlace; }
  static constexpr uint32_t kUnsound = (kEndOfBlock - (kCoefficients + 1)) * kPlace;

  FDL_INLINE uint32_t bits() const { return packed % kPlace; }
  FDL_INLINE uint32_t places() const { return packed / kPlace; }

  uint32_t packed;
};

// Two strides of two bytes each: of one code, and of as many as the table's index holds. Those pass
// fewer than 64 places before any end of block. Zero is "not in the table", and goes nowhere.
struct SkimEntry {
  static FDL_INLINE SkimEntry of(Stride one, Stride several) {
    return {one.bits() | one.places() << 8 | several.bits() << 16 | several.places() << 24};
  }

  // A sound DC code always takes the second stride, so the first has its magnitude bits for places.
  static FDL_INLINE SkimEntry of_dc(Step step, Stride several) {
    if (step.advance() == Step::kNoSuchCode) return of(several, several);
    return of({step.bits() | step.magnitude_bits() * Stride::kPlace}, several);
  }

  // Several codes at once, unless they would fill the block. `sum` has the place in its top byte,
  // and less than 2^23 below that.
  FDL_INLINE Stride stride_from(uint32_t sum, bool goes_on = true) const {
    const bool fits = ((sum + packed) & (kCoefficients * Stride::kPlace)) == 0;
    return {pick_bytes(packed, 0, goes_on ? (fits ? 0x3442 : 0x1440) : 0x4444)};
  }

  // For a DcCode, in the two instructions that a walk can spare.
  FDL_INLINE uint32_t dc_code(uint32_t window) const {
    return pick_bytes(bits_at(0, window, packed), packed, 0x5410);
  }

  uint32_t packed;
};

// A DC code as a walk notes it: its last 16 bits, its length, and how many are of its magnitude.
struct DcCode {
  FDL_INLINE uint32_t bits() const { return (packed >> 16) & 255; }

  FDL_INLINE int difference() const {
    const uint32_t mask = (1U << ((packed >> 24) & 15)) - 1;
    const uint32_t magnitude = packed & mask;
    return static_cast<int>(magnitude > mask / 2 ? magnitude : magnitude - mask);
  }

  uint32_t packed;
};

}  // namespace feedline::jpeg
