// Decodes a first DC scan to the running sums of its differences.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/progressive/read_block.h"
#include "codec/jpeg/progressive/scan_threads.h"

namespace feedline::jpeg::progressive {

// The sums run on through restarts, and wrap. The stage that reads them subtracts what came before
// the interval.
class DcIndexer : ScanThreads {
  static constexpr uint32_t kStretchBits = 3072;
  static constexpr uint32_t kMaxMcuBits = 10 * (kMaxCodeBits + 15);

  struct Walk {
    uint32_t position;
    uint32_t mcu;
    uint32_t next_restart;  // The MCU that starts the next interval.
  };

 public:
  struct Shared {
    CodeTable tables[kMaxComponents];
    alignas(4) uint8_t bits[kMaxComponents * kStretchBits];  // Of the code at each offset.
    Stretch<kStretchBits> stretch;
    uint32_t starts[kThreads];
    PrefixSum sums[kMaxComponents];
    Walk walk;
  };

  FDL_INLINE DcIndexer(const Job& job, Progress& progress, const Scan& scan, Shared& shared)
      : job_(job), progress_(progress), scan_(scan), shared_(shared) {}

  FDL_INLINE void run() {
    phase([&](uint32_t thread) {
      uint32_t code = scan_.first_code;
      for (uint32_t c = 0; c < kMaxComponents; ++c) {
        if (!scan_.holds(c)) continue;
        copy_vectors(&shared_.tables[c], &job_.tables[code++], sizeof(CodeTable), thread);
      }
    });
    Walk walk = {scan_.begin, 0, scan_.mcus_per_interval};
    decode_stretch(walk.position);
    for (uint32_t first = 0; first < scan_.mcu_count; first += kThreads) {
      const uint32_t end = std::min(first + kThreads, scan_.mcu_count);
      for (;;) {
        phase([&](uint32_t thread) {
          if (thread == walker_of(scan_)) shared_.walk = walk_on(walk, end);
        });
        walk = shared_.walk;
        if (walk.mcu == end) break;
        decode_stretch(walk.position);
      }
      if (walk.position > scan_.end) {
        phase([&](uint32_t thread) {
          if (thread == 0) atomic_or(progress_.damaged, 1);
        });
        return;
      }
      sum_group(first, end);
    }
  }

 private:
  FDL_INLINE void decode_stretch(uint32_t position) {
    origin_ = position - position % 32;
    shared_.stretch.fetch(job_, origin_);
    phase([&](uint32_t thread) {
      FDL_NO_UNROLL
      for (uint32_t c = 0; c < kMaxComponents; ++c) {
        if (!scan_.holds(c)) continue;
        shared_.stretch.decode(shared_.tables[c], thread, [&](uint32_t offset, const Code* codes) {
          uint32_t bits = 0;
          FDL_UNROLL
          for (int i = 0; i < 4; ++i)
            bits |= (codes[i].length() + codes[i].magnitude_bits()) << 8 * i;
          store(&shared_.bits[c * kStretchBits + offset], bits);
        });
      }
    });
  }

  // Up to MCU `end`, or as far as the stretch allows.
  FDL_INLINE Walk walk_on(Walk walk, uint32_t end) const {
    uint32_t components = 0;  // Two bits for each block of an MCU, which hold its component plus 1.
    FDL_UNROLL
    for (int c = kMaxComponents - 1; c >= 0; --c) {
      for (int i = 0; i < scan_.block_counts[c]; ++i) components = components << 2 | (c + 1);
    }
    uint32_t at = walk.position - origin_;
    while (walk.mcu < end && at + kMaxMcuBits <= kStretchBits) {
      shared_.starts[walk.mcu % kThreads] = origin_ + at;
      for (uint32_t rest = components; rest != 0; rest >>= 2) {
        at += shared_.bits[(rest % 4 - 1) * kStretchBits + at];
      }
      if (++walk.mcu == walk.next_restart) {
        at = round_up(at, 8);
        walk.next_restart += scan_.mcus_per_interval;
      }
    }
    walk.position = origin_ + at;
    return walk;
  }

  // Calls visit(c, difference) for each block of the thread's MCU.
  template <class Visit>
  FDL_INLINE void read_mcu(uint32_t thread, Visit visit) const {
    uint32_t position = shared_.starts[thread];
    FDL_UNROLL
    for (uint32_t c = 0; c < kMaxComponents; ++c) {
      FDL_NO_UNROLL
      for (uint32_t i = 0; i < scan_.block_counts[c]; ++i) {
        const uint32_t window = window_at(job_.stream.get(), position);
        const Code code = shared_.tables[c].find(window);
        if (!code.is_valid()) atomic_or(progress_.damaged, 1);
        visit(c, code.value(window));
        position += code.length() + code.magnitude_bits();
      }
    }
  }

  FDL_INLINE void sum_group(uint32_t first, uint32_t end) {
    // libjpeg-turbo refuses a sum that overflows an int, which no difference of two of these does.
    constexpr uint32_t kMaxSum = (1 << 30) - 1;
    phase([&](uint32_t thread) {
      for (PrefixSum& sums : shared_.sums) sums.values[thread] = 0;
      if (first + thread >= end) return;
      read_mcu(thread, [&](uint32_t c, int step) { shared_.sums[c].values[thread] += step; });
      if (!agrees_with_restarts(job_, scan_, first + thread, shared_.starts[thread])) {
        atomic_or(progress_.damaged, 1);
      }
    });
    for (PrefixSum& sums : shared_.sums) sums.run();
    phase([&](uint32_t thread) {
      if (first + thread >= end) return;
      uint16_t* out = &job_.dc_sums[scan_.first_result + (first + thread) * scan_.blocks_per_mcu];
      read_mcu(thread, [&](uint32_t c, int step) {
        const uint32_t sum = totals_[c] + (shared_.sums[c].values[thread] += step);
        if (sum + kMaxSum > 2 * kMaxSum) atomic_or(progress_.damaged, 1);
        *out++ = static_cast<uint16_t>(sum);
      });
    });
    FDL_UNROLL
    for (uint32_t c = 0; c < kMaxComponents; ++c) totals_[c] += shared_.sums[c].total;
  }

  const Job& job_;
  Progress& progress_;
  const Scan scan_;
  Shared& shared_;
  uint32_t origin_ = 0;                   // Of the stretch.
  uint32_t totals_[kMaxComponents] = {};  // The sums before the group.
};

}  // namespace feedline::jpeg::progressive
