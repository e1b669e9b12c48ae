// Stage 4: makes the states agree across the blocks of stage 3, and numbers the 8x8 blocks.
#pragma once

#include <cstdint>

#include "codec/jpeg/repetition.h"
#include "codec/jpeg/walk.h"

namespace feedline::jpeg {

// One block for each image. For most there is nothing to repair, and this is only a prefix sum.
// Otherwise each round carries the true state one subsequence further, at the speed of one thread,
// or across a whole stretch that repeats. The host is faster at scans that need very many rounds.
struct Repair : ThreadBlock<256> {
  static constexpr uint32_t kMaxRounds = 192;

  // The subsequences whose entry is not the exit of the one before.
  struct Mismatches {
    uint32_t count;
    uint32_t first;
  };

  struct Shared {
    alignas(kVectorBytes) uint32_t tables[kMaxComponents * kSkimTableWords];
    PrefixSum blocks;
    Mismatches mismatches;
    Repetition<kThreads>::Shared repetition;
  };

  static uint32_t parts(const ImageJob& /*job*/) { return 1; }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t /*part*/,
                             Shared& shared) {
    const uint32_t count = progress.subsequence_count;
    uint32_t followed = 0;
    for (uint32_t round = 0; list_mismatches(job, count, shared.mismatches); ++round) {
      if (round == kMaxRounds) {
        phase([&](uint32_t thread) {
          if (thread != 0) return;
          progress.faults |= kNoSync;
          progress.subsequence_count = 0;
        });
        return;
      }
      followed = repair_listed(job, progress, round, followed, shared);
    }
    shared.blocks.run_over(
        count, [&](uint32_t i) { return WalkResult{job.exits[i]}.blocks_ended(); },
        [&](uint32_t i, uint32_t before) { job.first_blocks[i] = before; });
  }

 private:
  // Also sets their entries. Returns whether there are any.
  static FDL_INLINE bool list_mismatches(const ImageJob& job, uint32_t count, Mismatches& found) {
    phase([&](uint32_t thread) {
      if (thread == 0) found = {.count = 0, .first = count};
    });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread + 1; i < count; i += kThreads) {
        const WalkState entry = WalkResult{job.exits[i - 1]}.state();
        if (entry.packed == job.entries[i]) continue;
        job.entries[i] = entry.packed;
        job.repair_list[atomic_add(found.count, 1)] = i;
        atomic_min(found.first, i);
      }
    });
    return found.count != 0;
  }

  // Repetitions have been followed up to subsequence `followed`. Returns how far they are now.
  static FDL_INLINE uint32_t repair_listed(const ImageJob& job, const Progress& progress,
                                           uint32_t round, uint32_t followed, Shared& shared) {
    if (round == 0) {
      phase([&](uint32_t thread) {
        copy_vectors(shared.tables, job.skim_tables.get(),
                     job.frame.pair_count * kSkimTableWords * 4, thread);
      });
    }
    const Walker walker(job, progress.bit_count, shared.tables, job.stream.get(), 0);
    const Mismatches found = shared.mismatches;
    phase([&](uint32_t thread) {
      for (uint32_t item = thread; item < found.count; item += kThreads) {
        const uint32_t i = job.repair_list[item];
        job.exits[i] = walker.walk(i, {job.entries[i]}).packed;
      }
    });
    // Restart markers can make the guesses wrong. Making them again would cost a pass each round.
    if (found.first < followed) return followed;
    return Repetition<kThreads>(job, progress, walker, found.first).follow(shared.repetition);
  }
};

}  // namespace feedline::jpeg
