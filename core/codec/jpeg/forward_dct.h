// Turns the samples of an 8x8 block into coefficients, with libjpeg-turbo's arithmetic.
#pragma once

#include "codec/jpeg/frame.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

// Eight points of the DCT whose inverse is `inverse_dct`, with the same constants, in place.
template <int kStride, int kShift>
FDL_INLINE void forward_dct(int* values) {
  int sum[4];
  int difference[4];
  FDL_UNROLL
  for (int i = 0; i < 4; ++i) {
    sum[i] = values[i * kStride] + values[(7 - i) * kStride];
    difference[i] = values[i * kStride] - values[(7 - i) * kStride];
  }
  const int outer = sum[0] - sum[3];
  const int inner = sum[1] - sum[2];
  const int rotated = (outer + inner) * 4433;

  const int* d = difference;
  const int all_odd = (d[0] + d[1] + d[2] + d[3]) * 9633;
  const int from_0_3 = (d[0] + d[3]) * -7373;
  const int from_1_2 = (d[1] + d[2]) * -20995;
  const int from_1_3 = all_odd - (d[1] + d[3]) * 16069;
  const int from_0_2 = all_odd - (d[0] + d[2]) * 3196;
  const int scaled[kBlockSide] = {(sum[0] + sum[3] + sum[1] + sum[2]) * 8192,
                                  d[0] * 12299 + from_0_3 + from_0_2,
                                  rotated + outer * 6270,
                                  d[1] * 25172 + from_1_2 + from_1_3,
                                  (sum[0] + sum[3] - sum[1] - sum[2]) * 8192,
                                  d[2] * 16819 + from_1_2 + from_0_2,
                                  rotated - inner * 15137,
                                  d[3] * 2446 + from_0_3 + from_1_3};
  FDL_UNROLL
  for (int i = 0; i < kBlockSide; ++i) {
    values[i * kStride] = (scaled[i] + (1 << (kShift - 1))) >> kShift;
  }
}

// Rows first, keeping two extra bits; then columns. The samples lie around 0, and the coefficients
// come out 8 times too large.
FDL_INLINE void forward_transform(int* values) {
  FDL_UNROLL
  for (int y = 0; y < kBlockSide; ++y) forward_dct<1, 11>(values + y * kBlockSide);
  FDL_UNROLL
  for (int x = 0; x < kBlockSide; ++x) forward_dct<kBlockSide, 15>(values + x);
}

}  // namespace feedline::jpeg
