// Follows the codes of one subsequence of a scan, without computing coefficients.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg {

// Where the decoder stands as it enters a subsequence, in 16 bits. All zeros is right at the start
// of a scan, and the first guess everywhere else.
struct WalkState {
  static FDL_INLINE WalkState of(uint32_t overshoot, uint32_t zigzag, uint32_t slot) {
    return {static_cast<uint16_t>(overshoot | zigzag << 6 | slot << 12)};
  }

  FDL_INLINE uint32_t overshoot() const { return packed & 63; }  // Bits of the previous code.
  FDL_INLINE uint32_t zigzag() const { return (packed >> 6) & 63; }
  FDL_INLINE uint32_t slot() const { return packed >> 12; }  // Which block of the MCU.

  uint16_t packed;
};

struct WalkResult {
  FDL_INLINE WalkState state() const { return {static_cast<uint16_t>(packed)}; }
  FDL_INLINE uint32_t blocks_ended() const { return packed >> 16; }

  uint32_t packed;
};

// For walks that only want the result.
struct NoObserver {
  FDL_INLINE void enter_interval(uint32_t /*interval*/) {}
  FDL_INLINE void start_block(uint32_t /*ac_position*/, int /*dc_difference*/) {}
  FDL_INLINE void end_block(bool /*valid*/, uint32_t /*bits_left_in_interval*/) {}
};

// Any state and any data are safe: a walk reads only its own bits and the reader's look-ahead.
class Walker {
 public:
  // `words` holds the stream from the start of `first_subsequence` on.
  FDL_INLINE Walker(const ImageJob& job, uint32_t bit_count, const uint32_t* tables,
                    const uint32_t* words, uint32_t first_subsequence)
      : job_(job),
        tables_(tables),
        words_(words),
        first_word_(first_subsequence * kSubsequenceWords),
        bit_count_(bit_count),
        // With one pair of tables no walk could tell the slots apart, so none would ever agree.
        slot_count_(job.frame.pair_count == 1 ? 1 : job.frame.blocks_per_mcu) {
    for (uint32_t i = 1; i < job.frame.component_count; ++i) {
      const Component& component = job.frame.components[i];
      const uint32_t each_block = 0x55555555U >> (32 - 2 * component.block_count);
      slot_pairs_ |= (each_block * component.pair) << (2 * component.first_block);
    }
  }

  template <class Observer = NoObserver>
  FDL_INLINE WalkResult walk(uint32_t subsequence, WalkState entry,
                             Observer&& observer = {}) const {
    const uint32_t end = std::min((subsequence + 1) * kSubsequenceBits, bit_count_);
    return walk_bits(subsequence * kSubsequenceBits, end, entry, observer);
  }

  template <class Observer = NoObserver>
  FDL_INLINE WalkResult walk_bits(uint32_t start, uint32_t end, WalkState entry,
                                  Observer&& observer = {}) const {
    uint32_t position = start + entry.overshoot();
    uint32_t zigzag = entry.zigzag();
    uint32_t slot = entry.slot();
    uint32_t blocks = 0;
    for (uint32_t interval = interval_at(position); position < end; ++interval) {
      const uint32_t interval_end = job_.interval_ends[interval];
      const uint32_t stop = std::min(end, interval_end);
      observer.enter_interval(interval);
      BitReader reader(words_ + (position / 32 - first_word_), position);
      while (reader.position() < stop) {
        const uint32_t window = reader.window();
        const uint32_t following_slot = slot + 1 == slot_count_ ? 0 : slot + 1;
        const Step step = next_step(slot, zigzag, window);
        reader.skip(step.bits());
        // The ones that pad an interval are no whole code, so they reach past its end.
        const bool inside = reader.position() <= interval_end;
        if (zigzag == 0 && inside) observer.start_block(reader.position(), step.value(window));
        zigzag += step.advance();
        // Some thread of a warp ends a block in most steps, so selects cost less than a branch.
        const bool ends = zigzag >= kCoefficients;
        if (ends && inside) {
          observer.end_block(ends_validly(step, zigzag), interval_end - reader.position());
        }
        blocks += ends && inside;
        zigzag = ends ? 0 : zigzag;
        slot = ends ? following_slot : slot;
      }
      position = std::min(reader.position(), interval_end);
      if (position == interval_end) zigzag = slot = 0;  // A restart puts every walk in step.
    }
    return {WalkState::of(position - end, zigzag, slot).packed | blocks << 16};
  }

 private:
  FDL_INLINE uint32_t pair_of(uint32_t slot) const { return (slot_pairs_ >> (2 * slot)) & 3; }

  FDL_INLINE uint32_t interval_at(uint32_t position) const {
    uint32_t low = 0;
    for (uint32_t high = job_.frame.interval_count - 1; low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (job_.interval_ends[middle] > position) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  FDL_INLINE Step next_step(uint32_t slot, uint32_t zigzag, uint32_t window) const {
    const uint32_t* table = tables_ + pair_of(slot) * kSkimTableWords;
    const uint32_t index = table_index(window);
    uint32_t entry = table[zigzag != 0 ? index : kAcEntries + (index >> kDcDroppedBits)];
    if (entry == 0) [[unlikely]] {
      const CodePair& pair = job_.frame.pairs[pair_of(slot)];
      entry = search_code(zigzag == 0 ? pair.dc : pair.ac, zigzag == 0, window).packed;
      entry |= entry << 16;
    }
    // Several codes at once, unless the block is full before the last of them.
    const Step several{entry >> 16};
    return zigzag + several.magnitude_bits() < kCoefficients ? several : Step{entry & 0xffff};
  }

  static FDL_INLINE bool ends_validly(Step step, uint32_t zigzag) {
    return step.advance() < Step::kEndOfBlock ? zigzag == kCoefficients
                                              : step.advance() != Step::kNoSuchCode;
  }

  const ImageJob& job_;
  const uint32_t* tables_;
  const uint32_t* words_;
  uint32_t first_word_;
  uint32_t bit_count_;
  uint32_t slot_count_;
  uint32_t slot_pairs_ = 0;  // Two bits for each slot. Luma's pair is always the first.
};

// The most that a kernel may declare, on every card.
inline constexpr uint32_t kMaxSharedBytes = 48 << 10;

// An image's tables and a run of its subsequences, in shared memory. From global memory, each
// thread of a warp would pull in a cache line of its own. The tables take what they need and the
// stream gets the rest, so that a third pair costs only the images that have one.
template <uint32_t kThreads, uint32_t kBytes>
struct StagedScan {
  static FDL_INLINE uint32_t capacity(const Frame& frame) {
    const uint32_t room = kBytes / 4 - frame.pair_count * kSkimTableWords - 4;
    // Multiples of four subsequences start on a vector.
    return std::min(room / kSubsequenceWords / 4 * 4, uint32_t{kThreads});
  }

  FDL_INLINE void fill(const ImageJob& job, uint32_t bit_count, uint32_t first, uint32_t count,
                       uint32_t thread) {
    using Block = ThreadBlock<kThreads>;
    const uint32_t table_words = job.frame.pair_count * kSkimTableWords;
    const uint32_t bits = std::min(count * kSubsequenceBits, bit_count - first * kSubsequenceBits);
    Block::copy_vectors(words, job.skim_tables.get(), table_words * 4, thread);
    Block::copy_vectors(words + table_words, &job.stream[first * kSubsequenceWords],
                        (div_up(bits, 32) + BitReader::kWordsAhead) * 4, thread);
  }

  FDL_INLINE Walker walker(const ImageJob& job, uint32_t bit_count, uint32_t first) const {
    return {job, bit_count, words, words + job.frame.pair_count * kSkimTableWords, first};
  }

  alignas(kVectorBytes) uint32_t words[kBytes / 4];
};

}  // namespace feedline::jpeg
