// Reads one block's part of an AC scan, given where it starts.
#pragma once

#include <bit>
#include <cstdint>

#include "codec/jpeg/progressive/code_table.h"
#include "codec/jpeg/progressive/job.h"
#include "codec/jpeg/progressive/scan.h"

namespace feedline::jpeg::progressive {

// The 32 bits of the stream from a position on.
FDL_INLINE uint32_t window_at(const uint32_t* stream, uint32_t position) {
  const uint32_t* word = stream + position / 32;
  return bits_at(swap_bytes(word[0]), swap_bytes(word[1]), position);
}

FDL_INLINE uint32_t count_coefficients(uint64_t mask) {
#ifdef __CUDA_ARCH__
  return __popcll(mask);
#else
  return std::popcount(mask);
#endif
}

FDL_INLINE uint32_t first_coefficient(uint64_t mask) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(mask)) - 1;
#else
  return std::countr_zero(mask);
#endif
}

// Both functions call put(k, value) for each coefficient that becomes nonzero, with the value in
// units of the scan's low bit. They return false for a block that libjpeg-turbo would warn of, or
// that reaches out of its band.
template <class Put>
FDL_INLINE bool read_first_bits(const uint32_t* stream, const CodeTable& table, const Scan& scan,
                                uint32_t start, Put put) {
  constexpr uint32_t kMaxValueBits = 14;  // A larger value might wrap to zero on the host.
  if ((start & kInEmptyRun) != 0) return true;
  uint32_t position = start;
  for (uint32_t k = scan.first; k <= scan.last; ++k) {
    const uint32_t window = window_at(stream, position);
    const Code code = table.find(window);
    if (code.ends_band()) return code.is_valid();
    k += code.zeros();
    if (k > scan.last || code.magnitude_bits() + scan.low_bit > kMaxValueBits) return false;
    if (code.magnitude_bits() != 0) put(k, code.value(window));
    position += code.length() + code.magnitude_bits();
  }
  return true;
}

// A refinement's codes count only the coefficients that are still zero. After each code comes one
// correction bit for every `nonzero` coefficient that it has passed, and correct(position, count)
// is told of those.
template <class Put, class Correct>
FDL_INLINE bool read_refinement(const uint32_t* stream, const CodeTable& table, const Scan& scan,
                                uint32_t start, uint64_t nonzero, Put put, Correct correct) {
  uint32_t position = start & ~kInEmptyRun;
  uint64_t known = scan.band() & nonzero;  // These two hold the coefficients that lie ahead.
  uint64_t zeros = scan.band() & ~nonzero;
  while ((start & kInEmptyRun) == 0 && (known | zeros) != 0) {
    const uint32_t window = window_at(stream, position);
    const Code code = table.find(window);
    if (!code.is_valid() || code.magnitude_bits() > 1) return false;
    position += code.bits();
    if (code.ends_band()) break;
    for (uint32_t i = code.zeros(); i != 0; --i) zeros &= zeros - 1;
    if (zeros == 0) return false;
    const uint64_t passed = known & (zeros ^ (zeros - 1));
    if (code.magnitude_bits() != 0) put(first_coefficient(zeros), code.value(window));
    correct(position, count_coefficients(passed));
    position += count_coefficients(passed);
    known ^= passed;
    zeros &= zeros - 1;
  }
  correct(position, count_coefficients(known));
  return true;
}

}  // namespace feedline::jpeg::progressive
