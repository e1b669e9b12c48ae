// Stage 3: finds the decoder's state at the start of each subsequence, by guessing and retrying.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/repetition.h"
#include "codec/jpeg/walk.h"

namespace feedline::jpeg {

// A Huffman decoder that starts in the wrong state soon falls into step with the right one. So
// every thread guesses its state from a short run-up, walks its subsequence, and walks it again
// whenever the one before ends in another state than it assumed. A photo takes about four rounds.
//
// This is the costliest stage, bound by the chain of dependent lookups in shared memory. The
// subsequences to redo are therefore gathered into dense warps. Each block also starts a little
// before its own subsequences, so that the first of those nearly always gets the true state.
struct Synchronize : ThreadBlock<256> {
  static constexpr uint32_t kOverlap = 16;
  static constexpr uint32_t kRunUpBits = 528;  // Enough for six guesses in ten to be right.
  static constexpr uint32_t kPatience = 16;    // Rounds before asking whether the data repeats.

  static constexpr uint16_t kNoWalk = UINT16_MAX;  // As a state. No MCU has so many blocks.

  using Scan = StagedScan<kThreads, kMaxSharedBytes - 14 * kThreads>;

  struct Shared {
    Scan scan;
    WalkResult exits[kThreads];
    WalkState entries[kThreads];
    WalkResult earlier_exits[kThreads];  // Each subsequence's other walk, if it has had two.
    WalkState earlier_entries[kThreads];
    uint8_t to_walk[kThreads];
    uint32_t walks_recalled;
    uint32_t to_walk_counts[2];  // For even and odd rounds.
    uint32_t periods_found;
  };

  static uint32_t parts(const ImageJob& job) {
    return div_up(max_subsequences(job.frame), Scan::capacity(job.frame) - kOverlap);
  }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t part,
                             Shared& shared) {
    const uint32_t stride = Scan::capacity(job.frame) - kOverlap;
    const uint32_t first_own = part * stride;
    if (first_own >= progress.subsequence_count) return;
    const uint32_t first = part == 0 ? 0 : first_own - kOverlap;
    const uint32_t count = std::min(first_own + stride, progress.subsequence_count) - first;
    const uint32_t bit_count = progress.bit_count;
    phase([&](uint32_t thread) {
      shared.scan.fill(job, bit_count, first, count, thread);
      shared.to_walk[thread] = thread;
      shared.earlier_entries[thread] = {kNoWalk};
      if (thread == 0) shared.periods_found = shared.walks_recalled = 0;
    });
    const Walker walker = shared.scan.walker(job, bit_count, first);
    phase([&](uint32_t i) {
      if (i >= count) return;
      const uint32_t start = (first + i) * kSubsequenceBits;
      shared.entries[i] =
          i == 0 ? WalkState{} : walker.walk_bits(start - kRunUpBits, start, {}).state();
    });

    // Late rounds occupy one warp. Blocks pick different ones, to use all of an SM's schedulers.
    const uint32_t rotation = (part + bit_count / 8) * kWarpSize;
    // Each round settles at least one more subsequence, so there are at most `count`.
    for (uint32_t round = 1, pending = count; pending != 0; ++round) {
      uint32_t& next_pending = shared.to_walk_counts[round % 2];
      phase([&](uint32_t thread) {
        if (thread == 0) next_pending = 0;
        const uint32_t item = (thread + rotation) % kThreads;
        if (item >= pending) return;
        const uint32_t i = shared.to_walk[item];
        shared.exits[i] = walker.walk(first + i, shared.entries[i]);
      });
      // Data that repeats would take them all, and is left to the next stage.
      if (round % kPatience == 0 && is_repeating(job, progress, first, shared)) break;
      if (round > 1) recall_earlier_walks(count, shared);
      phase([&](uint32_t i) {
        if (i == 0 || i >= count) return;
        const WalkState entry = shared.exits[i - 1].state();
        if (entry.packed == shared.entries[i].packed) return;
        shared.earlier_entries[i] = shared.entries[i];
        shared.earlier_exits[i] = shared.exits[i];
        shared.entries[i] = entry;
        shared.to_walk[atomic_add(next_pending, 1)] = i;
      });
      pending = next_pending;
    }

    phase([&](uint32_t i) {
      if (i >= count || first + i < first_own) return;
      job.entries[first + i] = shared.entries[i].packed;
      job.exits[first + i] = shared.exits[i].packed;
    });
  }

 private:
  // A right guess is often undone by a wrong one that comes from before it, and the right state
  // would then follow that for one subsequence in each round. Recalling the walk that was undone
  // halves the rounds of the slowest photos, which are the stage's time.
  static FDL_INLINE void recall_earlier_walks(uint32_t count, Shared& shared) {
    PerThread<bool> recalls;
    uint32_t before = 0;
    do {
      before = shared.walks_recalled;
      phase([&](uint32_t i) {
        recalls[i] = i != 0 && i < count &&
                     shared.exits[i - 1].state().packed == shared.earlier_entries[i].packed;
      });
      phase([&](uint32_t i) {
        if (!recalls[i]) return;
        const WalkState entry = shared.earlier_entries[i];
        const WalkResult exit = shared.earlier_exits[i];
        shared.earlier_entries[i] = shared.entries[i];
        shared.earlier_exits[i] = shared.exits[i];
        shared.entries[i] = entry;
        shared.exits[i] = exit;
        atomic_add(shared.walks_recalled, 1);
      });
    } while (shared.walks_recalled != before);
  }

  // Looks at one of the subsequences that were just walked.
  static FDL_INLINE bool is_repeating(const ImageJob& job, const Progress& progress, uint32_t first,
                                      Shared& shared) {
    phase([&](uint32_t thread) {
      const uint32_t start = (first + shared.to_walk[0]) * kSubsequenceBits;
      FDL_NO_UNROLL
      for (uint32_t period = thread + 1; period <= kLongestPeriod; period += kThreads) {
        if (!repeats(job, progress, start, period, kSubsequenceBits)) continue;
        atomic_add(shared.periods_found, 1);
        return;
      }
    });
    return shared.periods_found != 0;
  }
};

}  // namespace feedline::jpeg
