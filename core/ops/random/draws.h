// The elements of the random operators. Stored results depend on every bit, so the arithmetic is
// only what IEEE 754 defines exactly, and must never change.
#pragma once

#include <bit>
#include <cmath>
#include <vector>

#include "data/dtype.h"
#include "device/work.h"
#include "op/random.h"

namespace feedline::draws {

// Of a positive, normal number: e ln 2 + 2 atanh((m - 1) / (m + 1)), with m from 0.7 to 1.4.
FDL_HOST_DEVICE inline double logarithm(double x) {
  constexpr uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD;
  const auto bits = std::bit_cast<uint64_t>(x);
  const int32_t exponent = static_cast<int32_t>((bits - kRootOfHalf) >> 32) >> 20;
  const auto m = std::bit_cast<double>(bits - (static_cast<uint64_t>(exponent) << 52));
  const double s = (m - 1) / (m + 1);
  double sum = 0;
  for (int k = 19; k > 0; k -= 2) sum = sum * (s * s) + 1.0 / k;
  return exponent * 0.6931471805599453 + 2 * s * sum;
}

// Of an angle within a quarter turn of zero, by its Taylor series.
FDL_HOST_DEVICE inline double sine(double x) {
  double sum = 1;
  for (int k = 20; k > 0; k -= 2) sum = 1 - sum * (x * x * (1.0 / (k * (k + 1))));
  return x * sum;
}

// The Box-Muller transform, with 32 bits each for the radius and the angle.
FDL_HOST_DEVICE inline double standard_normal(uint64_t bits) {
  const double low = (static_cast<int32_t>(bits) + 0.5) * 0x1p-32;  // From -1/2 to 1/2.
  const double high = (static_cast<int32_t>(bits >> 32) + 0.5) * 0x1p-32;
  return std::sqrt(-2 * logarithm(high + 0.5)) * sine(low * 3.141592653589793);
}

// One sample's elements, of which each takes the draw of its own index.
struct Draws {
  enum Kind : uint8_t {
    kCoin,    // 1 with the probability `scale`.
    kReal,    // From `offset` over `scale`, kept within `least` and `most`.
    kWhole,   // One of `choices` whole numbers from `offset` on.
    kChoice,  // One of `choices` entries of a table from `entry` on.
    kNormal,  // Around `offset`, with the deviation `scale`.
  };

  Kind kind;
  double offset = 0;
  double scale = 0;
  double least = 0;
  double most = 0;
  uint64_t choices = 0;
  int64_t entry = 0;
  Random random = {0, 0};
  void* out = nullptr;
  int64_t count = 0;

  FDL_HOST_DEVICE double normal_at(int64_t index) const {
    return offset + scale * standard_normal(random.bits_at(index));
  }

  FDL_HOST_DEVICE double at(int64_t index, const double* table) const {
    switch (kind) {
      case kCoin:
        return random.uniform_at(index) < scale ? 1 : 0;
      case kReal: {
        const double value = offset + scale * random.uniform_at(index);
        return value < least ? least : value > most ? most : value;
      }
      case kWhole:
        return offset + static_cast<double>(random.bits_at(index) % choices);
      case kChoice:
        return table[entry + random.bits_at(index) % choices];
      default:
        return normal_at(index);
    }
  }
};

void draw_on_host(const Draws& draws, DType dtype, const double* table);
void draw_on_stream(const std::vector<Draws>& samples, DType dtype,
                    const std::vector<double>& table, Work& work);

}  // namespace feedline::draws
