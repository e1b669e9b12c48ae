// A pass over 8-bit pixels on the CPU, in the widest vectors that it has.
#include <cstring>

#include "base/simd.h"
#include "ops/image/resample.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/image/resample_bytes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<int32_t, 16> kSums;
constexpr hn::Repartition<uint8_t, decltype(kSums)> kBytes;

// Lines that are summed at once: a vector of bytes, and so four vectors of sums.
constexpr int64_t kLines = hn::MaxLanes(kBytes);

// One output pixel of kLines neighbouring lines, whose input pixels are `stride` apart. Each sum
// takes one byte of every word, so that no byte has to change lanes on its way in or out.
HWY_INLINE void weigh(const AxisTable<int32_t>& table, int64_t pixel, const uint8_t* in,
                      int64_t stride, uint8_t* out) {
  const Taps taps = table.taps(pixel);
  const int32_t* weights = table.weights(pixel);
  const auto low_byte = hn::Set(kSums, 255);
  auto sum0 = hn::Set(kSums, kHalfLevel);
  auto sum1 = sum0;
  auto sum2 = sum0;
  auto sum3 = sum0;
  in += taps.first * stride;
  for (int32_t k = 0; k < taps.count; ++k, in += stride) {
    const auto words = hn::BitCast(kSums, hn::LoadU(kBytes, in));
    const auto weight = hn::Set(kSums, weights[k]);
    sum0 = hn::MulAdd(hn::And(words, low_byte), weight, sum0);
    sum1 = hn::MulAdd(hn::And(hn::ShiftRight<8>(words), low_byte), weight, sum1);
    sum2 = hn::MulAdd(hn::And(hn::ShiftRight<16>(words), low_byte), weight, sum2);
    sum3 = hn::MulAdd(hn::And(hn::ShiftRight<24>(words), low_byte), weight, sum3);
  }
  const auto byte = [&](hn::Vec<decltype(kSums)> sum) HWY_ATTR {
    return hn::Clamp(hn::ShiftRight<kWeightBits>(sum), hn::Zero(kSums), low_byte);
  };
  const auto words = hn::Or(hn::Or(byte(sum0), hn::ShiftLeft<8>(byte(sum1))),
                            hn::Or(hn::ShiftLeft<16>(byte(sum2)), hn::ShiftLeft<24>(byte(sum3))));
  hn::StoreU(hn::BitCast(kBytes, words), kBytes, out);
}

uint8_t weigh_one(const AxisTable<int32_t>& table, int64_t pixel, const uint8_t* in,
                  int64_t stride) {
  const Taps taps = table.taps(pixel);
  int32_t sum = kHalfLevel;
  for (int64_t k = 0; k < taps.count; ++k) {
    sum += in[(taps.first + k) * stride] * table.weights(pixel)[k];
  }
  return byte_from_sum(sum);
}

// Covers `count` items with steps of `size`, the last of which overlaps rather than overruns.
template <class Step>
HWY_INLINE void cover(int64_t count, int64_t size, const Step& step) {
  for (int64_t at = 0; at < count; at += size) step(std::min(at, count - size));
}

constexpr int64_t kTile = 16;

// Four rounds of interleaving transpose 16 by 16 bytes.
void transpose_tile(const uint8_t* in, int64_t in_stride, uint8_t* out, int64_t out_stride) {
  using Row = uint8_t __attribute__((vector_size(kTile)));
  std::array<Row, kTile> rows;
  for (int i = 0; i < kTile; ++i) std::memcpy(&rows[i], in + i * in_stride, kTile);
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    std::array<Row, kTile> next;
    for (int i = 0; i < kTile / 2; ++i) {
      const Row a = rows[i];
      const Row b = rows[i + kTile / 2];
      next[2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      next[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                                14, 30, 15, 31);
    }
    for (int i = 0; i < kTile; ++i) rows[i] = next[i];
  }
  for (int i = 0; i < kTile; ++i) std::memcpy(out + i * out_stride, &rows[i], kTile);
}

void transpose(const uint8_t* in, int64_t in_stride, int64_t rows, int64_t columns, uint8_t* out,
               int64_t out_stride) {
  if (rows < kTile || columns < kTile) {
    for (int64_t y = 0; y < rows; ++y) {
      for (int64_t x = 0; x < columns; ++x) out[x * out_stride + y] = in[y * in_stride + x];
    }
    return;
  }
  cover(rows, kTile, [&](int64_t y) HWY_ATTR {
    cover(columns, kTile, [&](int64_t x) HWY_ATTR {
      transpose_tile(in + y * in_stride + x, in_stride, out + x * out_stride + y, out_stride);
    });
  });
}

void resize_columns(const Pass& pass, const AxisTable<int32_t>& table, const uint8_t* in,
                    uint8_t* out) {
  const int64_t width = pass.row_elements();
  const int64_t stride = pass.in_strides.row;
  for (int64_t y = 0; y < pass.rows; ++y, out += pass.out_strides.row) {
    if (width >= kLines) {
      cover(width, kLines, [&](int64_t x) HWY_ATTR { weigh(table, y, in + x, stride, out + x); });
    } else {
      for (int64_t x = 0; x < width; ++x) out[x] = weigh_one(table, y, in + x, stride);
    }
  }
}

// Neighbours in a row have different weights, which defeats vector instructions. So it transposes
// strips of rows, which stay in the cache, and then sums as the other pass does.
void resize_rows(const Pass& pass, const AxisTable<int32_t>& table, const uint8_t* in,
                 uint8_t* out) {
  const int64_t channels = pass.channels;
  const int64_t in_width = (pass.map.last - pass.map.first) * channels;
  const int64_t rows = std::min<int64_t>(pass.rows, kLines);
  std::vector<uint8_t> source(in_width * kLines);
  std::vector<uint8_t> result(pass.row_elements() * kLines);
  cover(pass.rows, rows, [&](int64_t y) HWY_ATTR {
    transpose(in + y * pass.in_strides.row, pass.in_strides.row, rows, in_width, source.data(),
              kLines);
    for (int64_t x = 0; x < pass.columns; ++x) {
      for (int64_t c = 0; c < channels; ++c) {
        weigh(table, x, &source[c * kLines], channels * kLines,
              &result[(x * channels + c) * kLines]);
      }
    }
    transpose(result.data(), kLines, pass.row_elements(), rows, out + y * pass.out_strides.row,
              pass.out_strides.row);
  });
}

void run(const Pass& pass, const AxisTable<int32_t>& table) {
  for (int64_t plane = 0; plane < pass.planes; ++plane) {
    const auto* in = reinterpret_cast<const uint8_t*>(pass.in) + plane * pass.in_strides.plane;
    auto* out = reinterpret_cast<uint8_t*>(pass.out) + plane * pass.out_strides.plane;
    (pass.vertical ? resize_columns : resize_rows)(pass, table, in, out);
  }
}

}  // namespace
}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(run);

void resample_bytes_on_host(const Pass& pass) {
  HWY_DYNAMIC_DISPATCH(run)(pass, AxisTable<int32_t>(pass.map));
}

}  // namespace feedline
#endif
