// Stage 2: looks for the first block header in each slot, so that a large file can be split.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/png/block_header.h"
#include "codec/png/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// A header may start at any bit, and has no mark. But few bits describe a complete third code, and
// hardly any a complete code of literals as well. A false or missed header costs only time.
//
// Every bit is tried, so this is bound by arithmetic, and it stops at the first step with a header.
struct FindStarts : ThreadBlock<256> {
  static constexpr uint32_t kStepWords = 2048;

  struct Shared {
    uint8_t shares[512];  // Of the third code, for any three of its lengths.
    uint32_t candidates[kThreads];
    uint32_t candidate_count;
    uint32_t start;
  };

  static uint32_t parts(const Job& job) { return job.slot_count(); }

  static FDL_INLINE void run(const Job& job, Progress&, uint32_t slot, Shared& shared) {
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < sizeof(shared.shares); i += kThreads) {
        shared.shares[i] = DynamicHeader::share_of(i & 7) + DynamicHeader::share_of(i >> 3 & 7) +
                           DynamicHeader::share_of(i >> 6);
      }
      if (thread != 0) return;
      shared.candidate_count = 0;
      shared.start = slot == 0 ? kFirstBlockBit : kNone;
    });
    const uint32_t* stream = job.stream.get();
    const uint32_t end = std::min((slot + 1) * kSlotBits, job.stream_bits()) / 32;
    for (uint32_t first = slot * kSlotBits / 32; first < end && shared.start == kNone;
         first += kStepWords) {
      phase([&](uint32_t thread) {
        FDL_NO_UNROLL
        for (uint32_t i = first + thread; i < std::min(first + kStepWords, end); i += kThreads) {
          list_candidates(stream, i, shared);
        }
      });
      phase([&](uint32_t thread) {
        if (thread >= shared.candidate_count) return;
        const uint32_t bit = shared.candidates[thread];
        if (is_plausible(stream, bit)) atomic_min(shared.start, bit);
      });
      phase([&](uint32_t thread) {
        if (thread == 0) shared.candidate_count = 0;
      });
    }
    phase([&](uint32_t thread) {
      if (thread == 0) job.starts[slot] = shared.start;
    });
  }

 private:
  static FDL_INLINE void list_candidates(const uint32_t* stream, uint32_t index, Shared& shared) {
    const uint32_t words[] = {stream[index], stream[index + 1], stream[index + 2],
                              stream[index + 3]};
    const auto bit = [&](uint32_t i) { return low_bits_at(words[0], words[1], i); };
    // For 32 places at once: a dynamic block but not the last, with not too many of either symbol.
    uint32_t open = ~bit(0) & ~bit(1) & bit(2) & ~(bit(4) & bit(5) & bit(6) & bit(7)) &
                    ~(bit(9) & bit(10) & bit(11) & bit(12));
    constexpr uint32_t kCountBit = 13;  // Where the count of the third code's lengths stands.
    const uint32_t from_count[] = {bit(kCountBit), low_bits_at(words[1], words[2], kCountBit),
                                   low_bits_at(words[2], words[3], kCountBit)};
    for (; open != 0; open &= open - 1) {
      const uint32_t place = lowest_set_bit(open);
      const uint64_t bits = uint64_t{low_bits_at(from_count[1], from_count[2], place)} << 32 |
                            low_bits_at(from_count[0], from_count[1], place);
      const uint64_t lengths = bits >> 4 & ~(~uint64_t{0} << 3 * (4 + (bits & 15)));
      uint32_t filled = 0;
      FDL_UNROLL
      for (uint32_t shift = 0; shift < 3 * 19; shift += 9) {
        filled += shared.shares[lengths >> shift & 511];
      }
      if (filled != DynamicHeader::kFull) continue;
      const uint32_t i = atomic_add(shared.candidate_count, 1);
      if (i < kThreads) shared.candidates[i] = 32 * index + place;
    }
  }

  // Chance bits mostly overfill the code of literals within a few lengths.
  static FDL_INLINE bool is_plausible(const uint32_t* stream, uint32_t bit) {
    BitReader reader(stream, bit + kBlockTypeBits);
    const DynamicHeader header(reader);
    int room = 1 << kLongestCode;
    bool can_end = false;
    const auto put = [&](uint32_t symbol, uint32_t length) {
      if (symbol < header.literal_count()) room -= 1 << (kLongestCode - length);
      can_end = can_end || symbol == kEndOfBlock;
      return room >= 0;
    };
    const auto decode = [&](uint32_t bits) { return header.decode(bits); };
    return header.is_valid() && header.read_lengths(reader, decode, put) && room == 0 && can_end;
  }
};

}  // namespace feedline::png
