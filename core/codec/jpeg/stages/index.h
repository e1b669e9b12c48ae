// Stage 5: checks each scan, and records where each 8x8 block starts.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/walk.h"

namespace feedline::jpeg {

// One more walk over every subsequence, now from its true state and knowing its first block.
// Together these walks are the one that a serial decoder makes. Bound like stage 3.
struct IndexBlocks : ThreadBlock<256> {
  using Shared = StagedScan<kThreads, kMaxSharedBytes>;

  static uint32_t parts(const ImageJob& job) {
    return div_up(max_subsequences(job.frame), Shared::capacity(job.frame));
  }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t part,
                             Shared& shared) {
    const uint32_t capacity = Shared::capacity(job.frame);
    const uint32_t first = part * capacity;
    if (first >= progress.subsequence_count) return;
    const uint32_t count = std::min(capacity, progress.subsequence_count - first);
    const uint32_t bit_count = progress.bit_count;
    phase([&](uint32_t thread) { shared.fill(job, bit_count, first, count, thread); });
    phase([&](uint32_t thread) {
      if (thread >= count) return;
      const uint32_t i = first + thread;
      Recorder recorder{job.frame, job.blocks.get(), job.first_blocks[i]};
      shared.walker(job, bit_count, first).walk(i, {job.entries[i]}, recorder);
      if (recorder.faults != 0) atomic_or(progress.faults, recorder.faults);
      if (recorder.intervals_done != 0) {
        atomic_add(progress.intervals_done, recorder.intervals_done);
      }
    });
  }

 private:
  // An interval is done when the block with its last number ends in its last byte. If all are, and
  // none has more blocks, every block has its place.
  struct Recorder {
    FDL_INLINE void enter_interval(uint32_t interval) {
      block_limit = std::min((interval + 1) * frame.mcus_per_interval, frame.mcu_count) *
                    frame.blocks_per_mcu;
    }

    FDL_INLINE void start_block(uint32_t ac_position, int dc_difference) const {
      if (block < block_limit) records[block] = {ac_position, static_cast<uint32_t>(dc_difference)};
    }

    FDL_INLINE void end_block(bool valid, uint32_t bits_left_in_interval) {
      if (!valid) faults |= kBadCode;
      if (++block < block_limit) return;
      if (block == block_limit && bits_left_in_interval < 8) {
        ++intervals_done;
      } else {
        faults |= kLeftoverData;
      }
    }

    const Frame& frame;
    BlockRecord* records;
    uint32_t block;
    uint32_t block_limit = 0;
    uint32_t intervals_done = 0;
    uint32_t faults = 0;
  };
};

}  // namespace feedline::jpeg
