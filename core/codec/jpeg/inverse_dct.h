// Turns the coefficients of an 8x8 block into samples, with libjpeg-turbo's arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/jpeg/zigzag.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

// One thread's coefficients, in shared memory.
struct alignas(kVectorBytes) Cell {
  // The extra vector takes the write that ends a block, and it puts neighbouring threads on
  // different banks.
  int16_t zigzag[kCoefficients + kVectorBytes / 2];
};

// Eight points of the inverse DCT of Loeffler, Ligtenberg and Moschytz, in place. The constants
// have 13 fractional bits; they and the rounding are those of libjpeg's "islow" method.
template <int kStride, int kShift>
FDL_INLINE void inverse_dct(int* values, int bias) {
  int x[kBlockSide];
  FDL_UNROLL
  for (int i = 0; i < kBlockSide; ++i) x[i] = values[i * kStride];

  const int sum = (x[0] + x[4]) * 8192 + bias;
  const int difference = (x[0] - x[4]) * 8192 + bias;
  const int rotated = (x[2] + x[6]) * 4433;
  const int outer = rotated + x[2] * 6270;
  const int inner = rotated - x[6] * 15137;
  const int even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};

  const int all_odd = (x[1] + x[3] + x[5] + x[7]) * 9633;
  const int from_1_7 = (x[1] + x[7]) * -7373;
  const int from_3_5 = (x[3] + x[5]) * -20995;
  const int from_3_7 = all_odd - (x[3] + x[7]) * 16069;
  const int from_1_5 = all_odd - (x[1] + x[5]) * 3196;
  const int odd[4] = {x[1] * 12299 + from_1_7 + from_1_5, x[3] * 25172 + from_3_5 + from_3_7,
                      x[5] * 16819 + from_3_5 + from_1_5, x[7] * 2446 + from_1_7 + from_3_7};
  FDL_UNROLL
  for (int i = 0; i < 4; ++i) {
    values[i * kStride] = (even[i] + odd[i]) >> kShift;
    values[(7 - i) * kStride] = (even[i] - odd[i]) >> kShift;
  }
}

FDL_INLINE void dequantize(const Cell& cell, const int* quantizers, int* values) {
  FDL_UNROLL
  for (int first = 0; first < kCoefficients; first += 8) {
    const auto vector = load<Words<4>>(&cell.zigzag[first]);
    FDL_UNROLL
    for (int i = 0; i < 8; ++i) {
      values[natural_index(first + i)] = static_cast<int16_t>(vector.word[i / 2] >> (i % 2 * 16));
    }
  }
  FDL_UNROLL
  for (int i = 0; i < kCoefficients; ++i) values[i] *= quantizers[i];
}

// Within this range neither libjpeg-turbo's 16-bit sums nor our 32-bit ones can wrap. No real
// picture leaves it.
FDL_INLINE bool in_range(const int* values) {
  constexpr int kLimit = 16383;
  int lowest = 0;
  int highest = 0;
  FDL_UNROLL
  for (int i = 0; i < kCoefficients; i += 2) {
    lowest = std::min(std::min(lowest, values[i]), values[i + 1]);
    highest = std::max(std::max(highest, values[i]), values[i + 1]);
  }
  return lowest >= -kLimit && highest <= kLimit;
}

// Columns first, keeping two extra bits; then rows, which also undo the level shift.
FDL_INLINE bool transform(int* values, uint8_t* samples, uint32_t pitch) {
  if (!in_range(values)) return false;
  FDL_UNROLL
  for (int x = 0; x < kBlockSide; ++x) inverse_dct<kBlockSide, 11>(values + x, 1 << 10);
  if (!in_range(values)) return false;
  FDL_UNROLL
  for (int y = 0; y < kBlockSide; ++y) {
    int* row = values + y * kBlockSide;
    inverse_dct<1, 18>(row, (1 << 17) + (128 << 18));
    store(samples + y * pitch, Words<2>{{pack_bytes(row), pack_bytes(row + 4)}});
  }
  return true;
}

}  // namespace feedline::jpeg
