// Checks an AC scan, and records where the window's blocks start in it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/progressive/ac_walk.h"
#include "codec/jpeg/progressive/handover.h"
#include "codec/jpeg/progressive/read_block.h"
#include "codec/jpeg/progressive/scan_threads.h"

namespace feedline::jpeg::progressive {

// A refinement needs to know which coefficients are nonzero, but not their values. It follows one
// group behind the scans that it builds on, so a file takes little longer than its slowest scan.
class AcIndexer : ScanThreads {
 public:
  struct Shared {
    WalkTables tables;
    AcWalk walk;
  };

  FDL_INLINE AcIndexer(const Job& job, Progress& progress, uint32_t index, Shared& shared)
      : job_(job),
        progress_(progress),
        index_(index),
        scan_(job.scans[index]),
        component_(lowest_set_bit(scan_.components)),
        shared_(shared) {}

  FDL_INLINE void run() {
    WalkTables& tables = shared_.tables;
    phase([&](uint32_t thread) {
      copy_vectors(&tables.codes, &job_.tables[scan_.first_code], sizeof(CodeTable), thread);
      for (uint32_t i = thread; i < WalkTables::kMargin; i += kThreads) {
        tables.moves[WalkTables::kStretchBits + i] = WalkTables::kOutside;
        tables.bits[WalkTables::kStretchBits + i] = 0;
      }
    });
    AcWalk walk = {.position = scan_.begin, .next_restart = scan_.mcus_per_interval};
    decode_stretch(walk.position);
    PerThread<uint32_t> ready{};
    PerThread<uint64_t> nonzero{};
    for (uint32_t first = 0; first < scan_.mcu_count; first += kThreads) {
      const uint32_t end = std::min(first + kThreads, scan_.mcu_count);
      if (scan_.refines) {
        await_masks(end, ready);
        fill_rows(first, end, nonzero);
      }
      walk = walk_group(walk, first, end);
      if (walk.position > scan_.end) break;
      phase([&](uint32_t thread) {
        if (first + thread < end) read_block(first + thread, thread, nonzero[thread]);
      });
    }
    phase([&](uint32_t thread) {
      if (thread != 0) return;
      if (walk.position > scan_.end) atomic_or(progress_.damaged, 1);
      // Also after a failure, so that no scan waits for ever.
      if (scan_.is_refined) announce(job_.blocks_done[index_], scan_.mcu_count);
    });
  }

 private:
  FDL_INLINE uint64_t& mask_of(uint32_t block) const {
    return job_.masks[job_.first_mask[component_] + block];
  }

  FDL_INLINE void decode_stretch(uint32_t position) {
    WalkTables& tables = shared_.tables;
    origin_ = position - position % 32;
    tables.stretch.fetch(job_, origin_);
    phase([&](uint32_t thread) {
      tables.stretch.decode(tables.codes, thread, [&](uint32_t offset, const Code* codes) {
        const uint32_t window = tables.stretch.window(offset);
        uint32_t moves = 0;
        uint32_t bits = 0;
        FDL_UNROLL
        for (int i = 0; i < 4; ++i) {
          moves |= WalkTables::move_of(codes[i], window << i) << 8 * i;
          bits |= codes[i].bits() << 8 * i;
        }
        store(&tables.moves[offset], moves);
        store(&tables.bits[offset], bits);
      });
    });
  }

  // The threads share out the earlier scans. `ready` is how far a thread has seen all of its own
  // get. They are mostly far ahead, so it seldom has to look again.
  FDL_INLINE void await_masks(uint32_t end, PerThread<uint32_t>& ready) const {
    phase([&](uint32_t thread) {
      if (ready[thread] >= end) return;
      ready[thread] = scan_.mcu_count;
      for (uint32_t i = thread; i < index_; i += kThreads) {
        if (!scan_.builds_on(job_.scans[i])) continue;
        ready[thread] = std::min(ready[thread], await(job_.blocks_done[i], end));
      }
    });
  }

  FDL_INLINE void fill_rows(uint32_t first, uint32_t end, PerThread<uint64_t>& nonzero) const {
    phase([&](uint32_t thread) {
      if (first + thread >= end) return;
      nonzero[thread] = read_mask(mask_of(first + thread));
      shared_.tables.rows[thread].fill(scan_, nonzero[thread]);
    });
  }

  FDL_INLINE AcWalk walk_group(AcWalk walk, uint32_t first, uint32_t end) {
    const uint32_t walker = walker_of(scan_);
    for (;;) {
      phase([&](uint32_t thread) {
        if (thread == walker) {
          shared_.walk =
              scan_.refines
                  ? AcWalker<true>(scan_, shared_.tables, origin_, first).walk_on(walk, end)
                  : AcWalker<false>(scan_, shared_.tables, origin_, first).walk_on(walk, end);
        } else if (thread == (walker ^ kWarpSize) && scan_.is_refined) {
          announce(job_.blocks_done[index_], first);  // Here its fence costs no time.
        }
      });
      walk = shared_.walk;
      if (walk.block == end) return walk;
      decode_stretch(walk.position);
    }
  }

  FDL_INLINE void read_block(uint32_t block, uint32_t thread, uint64_t nonzero) const {
    const uint32_t start = shared_.tables.rows[thread].start;
    const uint32_t* stream = job_.stream.get();
    const CodeTable& codes = shared_.tables.codes;
    uint64_t added = 0;
    const auto put = [&](uint32_t k, int) { added |= uint64_t{1} << k; };
    const bool is_sound = scan_.refines ? read_refinement(stream, codes, scan_, start, nonzero, put,
                                                          [](uint32_t, uint32_t) {})
                                        : read_first_bits(stream, codes, scan_, start, put);
    if (!is_sound || !agrees_with_restarts(job_, scan_, block, start)) {
      atomic_or(progress_.damaged, 1);
    }
    if (scan_.is_refined && added != 0) add_to_mask(mask_of(block), added);

    const Area area = job_.plane_blocks[component_];
    const uint32_t columns = area.columns.count;
    const uint32_t x = block % scan_.mcu_columns - area.columns.first;
    const uint32_t y = block / scan_.mcu_columns - area.rows.first;
    if (x < columns && y < static_cast<uint32_t>(area.rows.count)) {
      job_.starts[scan_.first_result + y * columns + x] = start;
    }
  }

  const Job& job_;
  Progress& progress_;
  const uint32_t index_;
  const Scan scan_;
  const uint32_t component_;
  Shared& shared_;
  uint32_t origin_ = 0;  // Of the stretch.
};

}  // namespace feedline::jpeg::progressive
