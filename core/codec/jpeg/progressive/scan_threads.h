// What the thread blocks that index DC scans and AC scans have in common.
#pragma once

#include <cstdint>

#include "codec/jpeg/progressive/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg::progressive {

// They work through a scan in groups of one MCU for each thread. One thread, the walker, finds
// where the MCUs start. Each of its steps depends on the last, so the others first decode the code
// at every bit of a stretch of the scan, and leave it only a load for each. Then every thread reads
// and checks its own MCU.
struct ScanThreads : ThreadBlock<128> {
  // The bits of the stream from a multiple of 32 on.
  template <uint32_t kBits>
  struct Stretch {
    static constexpr uint32_t kWords = kBits / 32 + 1;

    FDL_INLINE void fetch(const Job& job, uint32_t origin) {
      phase([&](uint32_t thread) {
        for (uint32_t i = thread; i < kWords; i += kThreads) {
          const uint32_t word = origin / 32 + i;
          words[i] = word < job.stream_words() ? swap_bytes(job.stream[word]) : 0;
        }
      });
    }

    FDL_INLINE uint32_t window(uint32_t offset) const {
      return bits_at(words[offset / 32], words[offset / 32 + 1], offset);
    }

    // One thread's share of calling visit(offset, codes) with the codes at every four bits.
    template <class Visit>
    FDL_INLINE void decode(const CodeTable& table, uint32_t thread, Visit visit) const {
      for (uint32_t offset = 4 * thread; offset < kBits; offset += 4 * kThreads) {
        const uint32_t bits = window(offset);
        Code codes[4];
        bool has_long_code = false;
        FDL_UNROLL
        for (int i = 0; i < 4; ++i) {
          codes[i] = table.quick_code(bits << i);
          has_long_code |= codes[i].packed == 0;
        }
        if (has_long_code) {
          FDL_UNROLL
          for (int i = 0; i < 4; ++i) {
            if (codes[i].packed == 0) codes[i] = table.search<CodeTable::kQuickBits + 1>(bits << i);
          }
        }
        visit(offset, codes);
      }
    }

    uint32_t words[kWords];
  };

  // Any thread would do. A multiprocessor has a scheduler for each of the four warps, and this
  // spreads the walkers of different files over them.
  static FDL_INLINE uint32_t walker_of(const Scan& scan) { return scan.end / 8 % 4 * kWarpSize; }

  // The walker passes a restart by going on at the next whole byte. This checks that the marker
  // was there.
  static FDL_INLINE bool agrees_with_restarts(const Job& job, const Scan& scan, uint32_t mcu,
                                              uint32_t start) {
    if (mcu < scan.mcus_per_interval || mcu % scan.mcus_per_interval != 0) return true;
    return start == job.restarts[scan.first_restart + mcu / scan.mcus_per_interval - 1];
  }
};

}  // namespace feedline::jpeg::progressive
