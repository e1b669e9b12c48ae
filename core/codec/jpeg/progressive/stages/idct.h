// Stage 5: decodes the coefficients of each 8x8 block in the window and turns them into samples.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/inverse_dct.h"
#include "codec/jpeg/progressive/job.h"
#include "codec/jpeg/progressive/read_block.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg::progressive {

// One thread for each 8x8 block, which reads the block's part of every scan in turn. A thread block
// has one component's blocks, so its threads go through the same scans.
struct DecodeBlocks : ThreadBlock<kIdctPartBlocks> {
  struct Shared {
    Cell cells[kThreads];
    alignas(kVectorBytes) int quantizers[kCoefficients];
  };

  static uint32_t parts(const Job& job) { return job.idct_parts(); }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t part, Shared& shared) {
    if (progress.damaged != 0) return;
    const uint32_t c = job.component_of_idct_part(part);
    phase([&](uint32_t thread) {
      if (thread >= kCoefficients) return;
      shared.quantizers[thread] = job.frame.components[c].quantizers[thread];
    });
    phase([&](uint32_t thread) {
      const uint32_t index = (part - job.first_idct_part[c]) * kThreads + thread;
      const Area area = job.plane_blocks[c];
      if (index >= area.size()) return;
      const uint32_t columns = area.columns.count;
      const uint32_t x = index % columns;
      const uint32_t y = index / columns;
      Cell& cell = shared.cells[thread];
      read_coefficients(job, {c, area.columns.first + x, area.rows.first + y, index}, cell);
      int values[kCoefficients];
      dequantize(cell, shared.quantizers, values);
      const uint32_t pitch = columns * kBlockSide;
      if (!transform(values, &job.planes[c][(y * pitch + x) * kBlockSide], pitch)) {
        atomic_or(progress.out_of_range, 1);
      }
    });
  }

 private:
  struct Block {
    uint32_t component;
    uint32_t x;
    uint32_t y;
    uint32_t index;  // Among the plane's blocks.
  };

  // Stage 4 has checked these codes.
  static FDL_INLINE void read_coefficients(const Job& job, const Block& block, Cell& cell) {
    FDL_UNROLL
    for (int row = 0; row < kBlockSide; ++row) store(&cell.zigzag[row * kBlockSide], Words<4>{});
    compiler_fence();
    uint32_t dc = 0;
    uint64_t nonzero = 0;
    for (uint32_t i = 0; i < job.scan_count; ++i) {
      if (!job.scans[i].holds(block.component)) continue;
      const Scan scan = job.scans[i];
      if (scan.is_dc()) {
        dc |= read_dc(job, scan, block) << scan.low_bit;
      } else {
        read_ac(job, scan, job.starts[scan.first_result + block.index], nonzero, cell);
      }
    }
    cell.zigzag[0] = static_cast<int16_t>(dc);
    compiler_fence();
  }

  static FDL_INLINE uint32_t read_dc(const Job& job, const Scan& scan, const Block& block) {
    const uint32_t c = block.component;
    const Component& component = job.frame.components[c];
    const bool is_interleaved = scan.blocks_per_mcu > 1;
    const uint32_t x_bits = is_interleaved ? component.mcu_width_log2 : 0;
    const uint32_t y_bits = is_interleaved ? component.mcu_height_log2 : 0;
    const uint32_t mcu = (block.y >> y_bits) * scan.mcu_columns + (block.x >> x_bits);
    const uint32_t first = (c > 0 ? scan.block_counts[0] : 0) + (c > 1 ? scan.block_counts[1] : 0);
    const uint32_t slot =
        first + ((block.y & ((1U << y_bits) - 1)) << x_bits | (block.x & ((1U << x_bits) - 1)));
    const uint32_t interval = mcu / scan.mcus_per_interval;
    const uint32_t interval_blocks = scan.mcus_per_interval * scan.blocks_per_mcu;
    const uint32_t within = mcu % scan.mcus_per_interval * scan.blocks_per_mcu + slot;
    if (scan.refines) {
      const uint32_t position = scan.begin + interval * round_up(interval_blocks, 8) + within;
      return window_at(job.stream.get(), position) >> 31;
    }
    const uint32_t start = scan.first_result + interval * interval_blocks;
    const uint32_t last_before =
        start - scan.blocks_per_mcu + first + (1U << (x_bits + y_bits)) - 1;
    return job.dc_sums[start + within] - (interval == 0 ? 0 : job.dc_sums[last_before]);
  }

  static FDL_INLINE void read_ac(const Job& job, const Scan& scan, uint32_t start,
                                 uint64_t& nonzero, Cell& cell) {
    const uint32_t* stream = job.stream.get();
    const CodeTable& table = job.tables[scan.first_code];
    const int unit = 1 << scan.low_bit;
    const auto put = [&](uint32_t k, int value) {
      cell.zigzag[k] = static_cast<int16_t>(value * unit);
      nonzero |= uint64_t{1} << k;
    };
    if (!scan.refines) {
      read_first_bits(stream, table, scan, start, put);
      return;
    }
    // The corrections are gathered first, so that the threads of a warp apply theirs together.
    uint64_t known = nonzero & scan.band();
    uint64_t corrections = 0;
    read_refinement(stream, table, scan, start, known, put, [&](uint32_t position, uint32_t count) {
      while (count != 0) {
        const uint32_t part = std::min(count, 31U);
        corrections = corrections << part | leading_bits(window_at(stream, position), part);
        position += part;
        count -= part;
      }
    });
    for (uint32_t left = count_coefficients(known); known != 0; known &= known - 1) {
      if ((corrections >> --left & 1) == 0) continue;
      int16_t& value = cell.zigzag[first_coefficient(known)];
      value = static_cast<int16_t>(value + (value < 0 ? -unit : unit));
    }
  }
};

}  // namespace feedline::jpeg::progressive
