// The step that weighs each element's neighbours. Both devices add the products in row-major order.
#pragma once

#include <vector>

#include "base/avx2.h"
#include "base/cancel.h"
#include "ops/augment/access.h"
#include "ops/common/convert.h"
#include "ops/filters/window.h"

namespace feedline::filters {

struct Correlation {
  FDL_HOST_DEVICE void operator()(int32_t row, int32_t column) const {
    float sum = from == DType::kUint8 ? sum_at<uint8_t>(row, column) : sum_at<float>(row, column);
    const int64_t index = int64_t{row} * columns + column;
    if (addend != nullptr) sum += addend[index];
    if (to == DType::kUint8) return store_byte(out, index, sum);
    if (to == DType::kFloat32) return Typed<float>().store(out, index, sum);
    Untyped<>{to}.store(out, index, sum);
  }

  // Weighs whole lines, so that the loops vectorize.
  void on_host(const CancelFlag& cancelled) const {
    std::vector<float> line(window.padded_length());
    std::vector<float> sums(columns);
    with_avx2([&] {
      for (int32_t row = 0; row < rows; ++row) {
        check_not_cancelled(cancelled);
        std::ranges::fill(sums, 0.0F);
        const float* weight = weights;
        for (int32_t dz = 0; dz < z.taps; ++dz) {
          for (int32_t dy = 0; dy < window.y.taps; ++dy) {
            load_line(slice_start(row / height, dz), window.row_start(row % height, dy), line);
            for (int64_t dx = 0; dx < window.x.taps; ++dx) {
              add_line(&line[dx * window.channels], *weight++, sums.data(), columns);
            }
          }
        }
        store_row(int64_t{row} * columns, sums);
      }
    });
  }

  FDL_HOST_DEVICE static void store_byte(std::byte* data, int64_t index, float sum) {
    Uint8s().store(data, index, sum > 0 ? sum : 0);  // A NaN becomes 0.
  }

  FDL_HOST_DEVICE int64_t slice_start(int32_t slice, int32_t dz) const {
    const int64_t index = index_within(slice - z.anchor + dz, z.extent, window.border);
    return index == kOutside ? index : index * window.y.extent * window.row_length();
  }

  template <class T>
  FDL_HOST_DEVICE float sum_at(int32_t row, int32_t column) const {
    const int32_t slice = rows == height ? 0 : row / height;
    float sum = 0;
    for (int32_t dz = 0; dz < z.taps; ++dz) {
      const int64_t start = slice_start(slice, dz);
      const float* own = weights + dz * window.y.taps * window.x.taps;
      const auto add = [&](int32_t tap, float value) { sum += own[tap] * value; };
      if (start == kOutside) {
        for (int32_t tap = 0; tap < window.y.taps * window.x.taps; ++tap) add(tap, fill);
      } else {
        const T* data = reinterpret_cast<const T*>(in) + start;
        window.for_each_tap(data, row - slice * height, column, fill, add);
      }
    }
    return sum;
  }

  void load_line(int64_t slice, int64_t row, std::vector<float>& line) const {
    if (slice == kOutside || row == kOutside) return std::fill(line.begin(), line.end(), fill);
    float* middle = window.middle_of(line.data());
    if (from == DType::kUint8) {
      std::copy_n(reinterpret_cast<const uint8_t*>(in) + slice + row, window.row_length(), middle);
    } else {
      std::copy_n(reinterpret_cast<const float*>(in) + slice + row, window.row_length(), middle);
    }
    window.pad(line.data(), fill);
  }

  static void add_line(const float* __restrict line, float weight, float* __restrict sums,
                       int32_t count) {
    for (int32_t k = 0; k < count; ++k) sums[k] += weight * line[k];
  }

  void store_row(int64_t first, std::vector<float>& sums) const {
    if (addend != nullptr) add_line(addend + first, 1, sums.data(), columns);
    std::byte* target = out + first * size_of(to);
    if (to != DType::kUint8) {
      return convert_elements(sums.data(), DType::kFloat32, columns, target, to);
    }
    for (const float sum : sums) store_byte(target++, 0, sum);
  }

  const std::byte* in;
  std::byte* out;
  DType from = DType::kFloat32;  // Or uint8.
  DType to = DType::kFloat32;
  const float* weights;
  const float* addend;  // If not null, it is added to the output, and may be the same memory.
  Reach z;
  Window window;
  float fill;      // Of a constant border.
  int32_t height;  // Of one slice of the output.
  int32_t rows;
  int32_t columns;
};

}  // namespace feedline::filters
