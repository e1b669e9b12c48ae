// Stage 5: checks each scan, and records where each 8x8 block starts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "codec/jpeg/walk.h"
#include "codec/stages/stage_list.h"

namespace feedline::jpeg {

// One more walk over every subsequence, now from its true state and knowing its first block.
// Together these walks are the one that a serial decoder makes. Bound like stage 3.
struct IndexBlocks : ThreadBlock<256> {
  using Shared = StagedScan<kThreads, kMaxSharedBytes>;

  static uint32_t parts(const ImageJob& job) {
    return div_up(max_subsequences(job.frame), Shared::capacity(job.frame));
  }

  // The files that settle soonest come last, but have the shortest blocks, and so long walks too.
  static void reorder(std::span<StageTask> tasks) {
    std::ranges::rotate(tasks, tasks.end() - std::ssize(tasks) / 4);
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
      if (recorder.least_soundness < Stride::kUnsound) recorder.faults |= kBadCode;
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
      const uint32_t mcus = std::min((interval + 1) * frame.mcus_per_interval, frame.mcu_count);
      const uint32_t limit = mcus * frame.blocks_per_mcu;
      block_limit = limit - std::min(limit, first_block);
    }

    FDL_INLINE void start_block(bool is_so, uint32_t blocks, BlockRecord record) const {
      const bool stores = is_so && blocks < block_limit;
#ifdef __CUDA_ARCH__
      // The compiler would branch around it, in the middle of the walk's loop.
      asm volatile(
          "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.v2.u32 [%1], {%2, %3}; }" ::"r"(
              uint32_t{stores}),
          "l"(records + (first_block + blocks)), "r"(record.position), "r"(record.dc));
#else
      if (stores) records[first_block + blocks] = record;
#endif
    }

    FDL_INLINE void reach(uint32_t sum_of_strides) {
      least_soundness = std::min(least_soundness, Stride::soundness(sum_of_strides));
    }

    FDL_INLINE void end_block(uint32_t blocks, bool in_last_byte) {
      if (blocks < block_limit) return;
      if (blocks == block_limit && in_last_byte) {
        ++intervals_done;
      } else {
        faults |= kLeftoverData;
      }
    }

    const Frame& frame;
    BlockRecord* records;
    uint32_t first_block;
    uint32_t block_limit = 0;  // Counted from the first.
    uint32_t least_soundness = UINT32_MAX;
    uint32_t intervals_done = 0;
    uint32_t faults = 0;
  };
};

}  // namespace feedline::jpeg
