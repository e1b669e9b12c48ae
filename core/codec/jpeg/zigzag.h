// The order in which a JPEG lists the coefficients of a block.
#pragma once

#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

// Where the k-th coefficient of the zigzag lies, row by row. A kernel must give it a constant.
FDL_INLINE int natural_index(int k) {
  constexpr uint8_t kNaturalOrder[kCoefficients] = {
      0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
      41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
      30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
  return kNaturalOrder[k];
}

}  // namespace feedline::jpeg
