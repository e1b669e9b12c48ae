// Stage 7: decodes the coefficients of each 8x8 block in the window and turns them into samples.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/stages/dc.h"
#include "codec/jpeg/thread_block.h"

namespace feedline::jpeg {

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

// One thread for each 8x8 block, bound by instruction issue. Coefficients arrive at indices that
// are known only at run time, so they pass through shared memory. From there on every index is a
// constant, and the block stays in registers. A thread block has one component's blocks in raster
// order, so it needs one table, and a warp writes rows of 256 bytes.
struct DecodeBlocks : ThreadBlock<128> {
  // One vector more than the coefficients: it takes the write that ends a block, and it puts
  // neighbouring threads on different banks.
  struct alignas(kVectorBytes) Cell {
    int16_t zigzag[kCoefficients + kVectorBytes / 2];
  };

  struct Shared {
    Cell cells[kThreads];
    AcTable table;
    alignas(kVectorBytes) int quantizers[kCoefficients];
  };

  static uint32_t parts(const Area& blocks) { return div_up(blocks.size(), kThreads); }

  static uint32_t parts(const ImageJob& job) {
    const uint32_t last = job.frame.component_count - 1;
    return job.first_idct_part[last] + parts(job.plane_blocks[last]);
  }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t part,
                             Shared& shared) {
    if (!progress.indexed(job.frame)) return;
    const uint32_t c = (part >= job.first_idct_part[1]) + (part >= job.first_idct_part[2]);
    const Component& component = job.frame.components[c];
    phase([&](uint32_t thread) {
      if (thread < kCoefficients) shared.quantizers[thread] = component.quantizers[thread];
      copy_vectors(&shared.table, &job.ac_tables[component.pair], sizeof(AcTable), thread);
    });
    phase([&](uint32_t thread) {
      const uint32_t block = (part - job.first_idct_part[c]) * kThreads + thread;
      const Area area = job.plane_blocks[c];
      if (block >= area.size()) return;
      const uint32_t columns = area.columns.count;
      const uint32_t x = block % columns;
      const uint32_t y = block / columns;
      Cell& cell = shared.cells[thread];
      read_coefficients(job, c, area.columns.first + x, area.rows.first + y, shared.table, cell);
      int values[kCoefficients];
      dequantize(cell, shared.quantizers, values);
      const uint32_t pitch = columns * kBlockSide;
      if (!transform(values, &job.planes[c][(y * pitch + x) * kBlockSide], pitch)) {
        atomic_or(progress.faults, kOutOfRange);
      }
    });
  }

 private:
  // Stage 5 has checked these codes.
  static FDL_INLINE void read_coefficients(const ImageJob& job, uint32_t c, uint32_t x, uint32_t y,
                                           const AcTable& table, Cell& cell) {
    const Frame& frame = job.frame;
    const Component& component = frame.components[c];
    const uint32_t x_bits = component.mcu_width_log2;
    const uint32_t y_bits = component.mcu_height_log2;
    const uint32_t mcu = (y >> y_bits) * frame.mcu_columns + (x >> x_bits);
    const uint32_t within = (y & ((1U << y_bits) - 1)) << x_bits | (x & ((1U << x_bits) - 1));
    const BlockRecord record =
        job.blocks[mcu * frame.blocks_per_mcu + component.first_block + within];
    const int16_t dc = dc_value(job, c, mcu, record);
    BitReader reader(&job.stream[record.ac_position / 32], record.ac_position);

    FDL_UNROLL
    for (int row = 0; row < kBlockSide; ++row) store(&cell.zigzag[row * kBlockSide], Words<4>{});
    compiler_fence();
    for (uint32_t last = 0; last < kCoefficients - 1;) {
      const uint32_t window = reader.window();
      Step step{table.steps[table_index(window)]};
      if (step.packed == 0) [[unlikely]] {
        step = search_code(frame.pairs[component.pair].ac, false, window);
      }
      reader.skip(step.bits());
      last += step.advance();
      cell.zigzag[std::min(last, uint32_t{kCoefficients})] = step.value(window);
    }
    cell.zigzag[0] = dc;
    compiler_fence();
  }

  static FDL_INLINE void dequantize(const Cell& cell, const int* quantizers, int* values) {
    constexpr uint8_t kNaturalOrder[kCoefficients] = {
        0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,  12, 19, 26, 33, 40, 48,
        41, 34, 27, 20, 13, 6,  7,  14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23,
        30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63};
    FDL_UNROLL
    for (int first = 0; first < kCoefficients; first += 8) {
      const auto vector = load<Words<4>>(&cell.zigzag[first]);
      FDL_UNROLL
      for (int i = 0; i < 8; ++i) {
        values[kNaturalOrder[first + i]] = static_cast<int16_t>(vector.word[i / 2] >> (i % 2 * 16));
      }
    }
    FDL_UNROLL
    for (int i = 0; i < kCoefficients; ++i) values[i] *= quantizers[i];
  }

  // Within this range neither libjpeg-turbo's 16-bit sums nor our 32-bit ones can wrap. No real
  // picture leaves it.
  static FDL_INLINE bool in_range(const int* values) {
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
  static FDL_INLINE bool transform(int* values, uint8_t* samples, uint32_t pitch) {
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
};

}  // namespace feedline::jpeg
