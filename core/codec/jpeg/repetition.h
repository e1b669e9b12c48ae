// Carries the decoder's true state across a stretch of a scan that repeats itself.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/walk.h"

namespace feedline::jpeg {

// In bits. Within longer periods, walks fall into step as they do in any other data.
inline constexpr uint32_t kLongestPeriod = 8192;

// Whether the `count` bits from `start` on come again one period later.
FDL_INLINE bool repeats(const ImageJob& job, const Progress& progress, uint32_t start,
                        uint32_t period, uint32_t count) {
  if (start + period + count > progress.bit_count) return false;
  const auto window = [&](uint32_t at) { return BitReader(&job.stream[at / 32], at).window(); };
  FDL_NO_UNROLL
  for (uint32_t at = start; at < start + count; at += 32) {
    if (window(at) != window(at + period)) return false;
  }
  return true;
}

// A flat area or a tiled pattern is the same few codes again and again. A walk that misreads them
// once misreads them every time, and never falls into step. But the true walk repeats too, so its
// state at one place is its state a whole number of periods later. This only makes better guesses:
// the caller still checks that all neighbours agree.
template <uint32_t kSize>
class Repetition : ThreadBlock<kSize> {
 public:
  struct Shared {
    uint32_t period;
    uint32_t end;  // The first subsequence that the repeating bits do not reach.
  };

  // The entry of subsequence `known` is true.
  FDL_INLINE Repetition(const ImageJob& job, const Progress& progress, const Walker& walker,
                        uint32_t known)
      : job_(job), progress_(progress), walker_(walker), known_(known) {
    const WalkState entry{job.entries[known]};
    origin_ = known * kSubsequenceBits + entry.overshoot();
    state_ = WalkState::of(0, entry.zigzag(), entry.slot());
  }

  // Sets the entries and exits after `known`, as far as the scan repeats. Returns where it
  // stopped.
  FDL_INLINE uint32_t follow(Shared& shared) const {
    const uint32_t period = find_period(shared);
    if (period == kNone) return known_;
    uint32_t end = progress_.subsequence_count;
    for (uint32_t first = known_ + 1; first < end; first += kSize) {
      phase([&](uint32_t thread) {
        const uint32_t i = first + thread;
        const uint32_t before = std::max((i - 1) * kSubsequenceBits, origin_ + period) - period;
        if (!repeats(job_, progress_, before, period, kSubsequenceBits + 32))
          atomic_min(shared.end, i);
      });
      phase([&](uint32_t thread) {
        const uint32_t i = first + thread;
        end = shared.end;
        if (i >= end) return;
        const uint32_t start = i * kSubsequenceBits;
        const WalkState entry =
            walker_.walk_bits(start - (start - origin_) % period, start, state_).state();
        job_.entries[i] = entry.packed;
        job_.exits[i] = walker_.walk(i, entry).packed;
      });
    }
    return end;
  }

 private:
  using ThreadBlock<kSize>::phase;

  static constexpr uint32_t kNone = UINT32_MAX;

  FDL_INLINE uint32_t find_period(Shared& shared) const {
    phase([&](uint32_t thread) {
      if (thread == 0) shared = {.period = kNone, .end = progress_.subsequence_count};
    });
    uint32_t found = kNone;
    for (uint32_t first = 1; first <= kLongestPeriod && found == kNone; first += kSize) {
      phase([&](uint32_t thread) {
        const uint32_t period = first + thread;
        if (repeats(job_, progress_, origin_, period, kLongestPeriod) &&
            walker_.walk_bits(origin_, origin_ + period, state_).state().packed == state_.packed) {
          atomic_min(shared.period, period);
        }
      });
      phase([&](uint32_t /*thread*/) { found = shared.period; });
    }
    return found;
  }

  const ImageJob& job_;
  const Progress& progress_;
  const Walker& walker_;
  uint32_t known_;
  uint32_t origin_;  // The first code boundary in that subsequence,
  WalkState state_;  // and the state there.
};

}  // namespace feedline::jpeg
