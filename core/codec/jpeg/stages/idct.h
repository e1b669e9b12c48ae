// Stage 7: decodes the coefficients of each 8x8 block in the window and turns them into samples.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/inverse_dct.h"
#include "codec/jpeg/stages/dc.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg {

// One thread for each 8x8 block, bound by instruction issue. Coefficients arrive at indices that
// are known only at run time, so they pass through shared memory. From there on every index is a
// constant, and the block stays in registers. A thread block has one component's blocks in raster
// order, so it needs one table, and a warp writes rows of 256 bytes.
struct DecodeBlocks : ThreadBlock<kIdctPartBlocks> {
  struct Shared {
    Cell cells[kThreads];
    AcTable table;
    alignas(kVectorBytes) int quantizers[kCoefficients];
  };

  static uint32_t parts(const ImageJob& job) { return job.idct_parts(); }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t part,
                             Shared& shared) {
    if (!progress.indexed(job.frame)) return;
    const uint32_t c = job.component_of_idct_part(part);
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
    BitReader reader(&job.stream[record.position / 32], record.position);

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
};

}  // namespace feedline::jpeg
