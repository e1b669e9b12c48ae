// Stage 4: makes the states agree across the blocks of stage 3, and numbers the 8x8 blocks.
#pragma once

#include <cstdint>

#include "codec/jpeg/walk.h"

namespace feedline::jpeg {

// One block for each image. For most there is nothing to repair, and this is only a prefix sum.
// Otherwise each round carries the true state one subsequence further, at the speed of one thread.
// Some valid scans, such as a repeating tile, never fall into step; the host is faster at those.
struct Repair : ThreadBlock<256> {
  static constexpr uint32_t kMaxRounds = 64;

  struct Shared {
    alignas(kVectorBytes) uint32_t tables[kMaxComponents * kSkimTableWords];
    PrefixSum blocks;
    uint32_t list_sizes[2];  // For even and odd rounds.
  };

  static uint32_t parts(const ImageJob& /*job*/) { return 1; }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t /*part*/,
                             Shared& shared) {
    const uint32_t count = progress.subsequence_count;
    phase([&](uint32_t thread) {
      if (thread == 0) shared.list_sizes[0] = 0;
    });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread + 1; i < count; i += kThreads) {
        if (WalkResult{job.exits[i - 1]}.state().packed == job.entries[i]) continue;
        job.repair_lists[atomic_add(shared.list_sizes[0], 1)] = i;
      }
    });
    for (uint32_t round = 0; shared.list_sizes[round % 2] != 0; ++round) {
      if (round == kMaxRounds) {
        phase([&](uint32_t thread) {
          if (thread != 0) return;
          progress.faults |= kNoSync;
          progress.subsequence_count = 0;
        });
        return;
      }
      repair_listed(job, progress, round, shared);
    }
    shared.blocks.run_over(
        count, [&](uint32_t i) { return WalkResult{job.exits[i]}.blocks_ended(); },
        [&](uint32_t i, uint32_t before) { job.first_blocks[i] = before; });
  }

 private:
  // Walks the listed subsequences again, and lists those after them whose entry has changed.
  static FDL_INLINE void repair_listed(const ImageJob& job, const Progress& progress,
                                       uint32_t round, Shared& shared) {
    const uint32_t count = progress.subsequence_count;
    const uint32_t size = shared.list_sizes[round % 2];
    const uint32_t* list = &job.repair_lists[round % 2 * count];
    uint32_t& next_size = shared.list_sizes[(round + 1) % 2];
    uint32_t* next_list = &job.repair_lists[(round + 1) % 2 * count];
    phase([&](uint32_t thread) {
      if (round == 0) {
        copy_vectors(shared.tables, job.skim_tables.get(),
                     job.frame.pair_count * kSkimTableWords * 4, thread);
      }
      if (thread == 0) next_size = 0;
      for (uint32_t item = thread; item < size; item += kThreads) {
        job.entries[list[item]] = WalkResult{job.exits[list[item] - 1]}.state().packed;
      }
    });
    const Walker walker(job, progress.bit_count, shared.tables, job.stream.get(), 0);
    phase([&](uint32_t thread) {
      for (uint32_t item = thread; item < size; item += kThreads) {
        const uint32_t i = list[item];
        const WalkResult before{job.exits[i]};
        const WalkResult after = walker.walk(i, {job.entries[i]});
        job.exits[i] = after.packed;
        if (after.state().packed != before.state().packed && i + 1 < count) {
          next_list[atomic_add(next_size, 1)] = i + 1;
        }
      }
    });
  }
};

}  // namespace feedline::jpeg
