#include "ops/image/resample.h"

#include <cstring>
#include <memory>

namespace feedline {
namespace {

// Elements that are summed at once: four 256-bit registers of 32-bit sums.
constexpr int64_t kLanes = 32;

template <class Weight>
class Table {
 public:
  explicit Table(const AxisMap& map)
      : pitch_(map.most_taps()), taps_(map.size), weights_(map.size * pitch_) {
    fill_table(map, taps_.data(), weights_.data());
  }

  Taps taps(int64_t pixel) const { return taps_[pixel]; }
  const Weight* weights(int64_t pixel) const { return &weights_[pixel * pitch_]; }

 private:
  int64_t pitch_;
  std::vector<Taps> taps_;
  std::vector<Weight> weights_;
};

// One output pixel of `Lanes` neighbouring lines, whose input pixels are `stride` apart.
template <int64_t Lanes>
void weigh(const Table<int32_t>& table, int64_t pixel, const uint8_t* in, int64_t stride,
           uint8_t* out) {
  const Taps taps = table.taps(pixel);
  const int32_t* weights = table.weights(pixel);
  std::array<int32_t, Lanes> sums;
  sums.fill(kHalfLevel);
  in += taps.first * stride;
  for (int32_t k = 0; k < taps.count; ++k, in += stride) {
    for (int64_t lane = 0; lane < Lanes; ++lane) sums[lane] += in[lane] * weights[k];
  }
  for (int64_t lane = 0; lane < Lanes; ++lane) out[lane] = byte_from_sum(sums[lane]);
}

// Covers `count` items with steps of `size`, the last of which overlaps rather than overruns.
template <class Step>
void cover(int64_t count, int64_t size, const Step& step) {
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
  cover(rows, kTile, [&](int64_t y) {
    cover(columns, kTile, [&](int64_t x) {
      transpose_tile(in + y * in_stride + x, in_stride, out + x * out_stride + y, out_stride);
    });
  });
}

void resize_columns(const Pass& pass, const Table<int32_t>& table, const uint8_t* in,
                    uint8_t* out) {
  const int64_t width = pass.row_elements();
  const int64_t stride = pass.in_strides.row;
  for (int64_t y = 0; y < pass.rows; ++y, out += pass.out_strides.row) {
    if (width >= kLanes) {
      cover(width, kLanes, [&](int64_t x) { weigh<kLanes>(table, y, in + x, stride, out + x); });
    } else {
      for (int64_t x = 0; x < width; ++x) weigh<1>(table, y, in + x, stride, out + x);
    }
  }
}

// Neighbours in a row have different weights, which defeats vector instructions. So it transposes
// strips of rows, which stay in the cache, and is then bound by multiplications as the other is.
void resize_rows(const Pass& pass, const Table<int32_t>& table, const uint8_t* in, uint8_t* out) {
  const int64_t channels = pass.channels;
  const int64_t in_width = (pass.map.last - pass.map.first) * channels;
  const int64_t rows = std::min<int64_t>(pass.rows, kLanes);
  std::vector<uint8_t> source(in_width * kLanes);
  std::vector<uint8_t> result(pass.row_elements() * kLanes);
  cover(pass.rows, rows, [&](int64_t y) {
    transpose(in + y * pass.in_strides.row, pass.in_strides.row, rows, in_width, source.data(),
              kLanes);
    for (int64_t x = 0; x < pass.columns; ++x) {
      for (int64_t c = 0; c < channels; ++c) {
        weigh<kLanes>(table, x, &source[c * kLanes], channels * kLanes,
                      &result[(x * channels + c) * kLanes]);
      }
    }
    transpose(result.data(), kLanes, pass.row_elements(), rows, out + y * pass.out_strides.row,
              pass.out_strides.row);
  });
}

void run_on_bytes(const Pass& pass) {
  const Table<int32_t> table(pass.map);
  for (int64_t plane = 0; plane < pass.planes; ++plane) {
    const auto* in = reinterpret_cast<const uint8_t*>(pass.in) + plane * pass.in_strides.plane;
    auto* out = reinterpret_cast<uint8_t*>(pass.out) + plane * pass.out_strides.plane;
    if (pass.vertical) {
      resize_columns(pass, table, in, out);
    } else {
      resize_rows(pass, table, in, out);
    }
  }
}

#ifdef __x86_64__
// The baseline instruction set has no vector multiplication of 32-bit integers.
[[gnu::target("avx2"), gnu::flatten]] void run_on_bytes_avx2(const Pass& pass) {
  run_on_bytes(pass);
}
#endif

// Row `y` of the output, before rounding, from the plane at `in`.
template <class T>
void sum_row(const Pass& pass, const Table<double>& table, const T* in, int64_t y,
             std::vector<double>& sums) {
  const auto add = [&](int64_t pixel, const T* from, int64_t stride, double* to, int64_t count) {
    const Taps taps = table.taps(pixel);
    for (int64_t k = 0; k < taps.count; ++k) {
      const T* tap = from + (taps.first + k) * stride;
      const double weight = table.weights(pixel)[k];
      for (int64_t i = 0; i < count; ++i) to[i] += convert<double>(tap[i]) * weight;
    }
  };
  sums.assign(pass.row_elements(), 0.0);
  if (pass.vertical) return add(y, in, pass.in_strides.row, sums.data(), pass.row_elements());
  for (int64_t x = 0; x < pass.columns; ++x) {
    add(x, in + y * pass.in_strides.row, pass.channels, &sums[x * pass.channels], pass.channels);
  }
}

void run_on_doubles(const Pass& pass, DType from, DType to) {
  const Table<double> table(pass.map);
  std::vector<double> sums;
  for (int64_t plane = 0; plane < pass.planes; ++plane) {
    for (int64_t y = 0; y < pass.rows; ++y) {
      visit_dtype(from, [&]<class T>(T) {
        const T* in = reinterpret_cast<const T*>(pass.in) + plane * pass.in_strides.plane;
        sum_row(pass, table, in, y, sums);
      });
      visit_dtype(to, [&]<class T>(T) {
        T* out = reinterpret_cast<T*>(pass.out) + plane * pass.out_strides.plane;
        std::ranges::transform(sums, out + y * pass.out_strides.row, element_from_sum<T>);
      });
    }
  }
}

void run(const Pass& pass, DType from, DType to) {
  if (!is_fixed_point(from, to)) return run_on_doubles(pass, from, to);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_on_bytes_avx2(pass);
#endif
  run_on_bytes(pass);
}

}  // namespace

void resample_on_host(Passes passes, DType from, DType to) {
  if (passes[0].planes == 0) return;
  const auto between =
      std::make_unique_for_overwrite<std::byte[]>(passes[0].elements() * size_of(to));
  passes[1].in = passes[0].out = between.get();
  run(passes[0], from, to);
  run(passes[1], to, to);
}

}  // namespace feedline
