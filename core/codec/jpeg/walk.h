// Follows the codes of one subsequence of a scan, without computing coefficients.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/skim_entry.h"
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

// Of the threads that happen to be here together, so no result may depend on it.
FDL_INLINE bool any_in_warp(bool is_so) {
#ifdef __CUDA_ARCH__
  return __any_sync(__activemask(), is_so) != 0;
#else
  return is_so;
#endif
}

// For walks that only want the result. `blocks` counts those that have ended in the walk.
struct NoObserver {
  FDL_INLINE void enter_interval(uint32_t /*interval*/) {}
  FDL_INLINE void start_block(bool /*is_so*/, uint32_t /*blocks*/, BlockRecord /*record*/) {}
  FDL_INLINE void reach(uint32_t /*sum_of_strides*/) {}

  // It hears of each block that ends in the last byte of an interval, and of some others.
  FDL_INLINE void end_block(uint32_t /*blocks*/, bool /*in_last_byte*/) {}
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
        has_long_intervals_(bit_count / job.frame.interval_count > 8 * kSubsequenceBits),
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
    Place at = {start + entry.overshoot(), entry.zigzag(), entry.slot()};
    uint32_t interval = interval_at(at.position);
    uint32_t interval_end = job_.interval_ends[interval];
    observer.enter_interval(interval);
    while (at.position < end) {
      if (at.position + kMargin < interval_end) {
        const uint32_t stop = std::min(end, interval_end - kMargin);
        run(at, stop, stop < end && has_long_intervals_, observer);
        if (at.position >= end) break;
      }
      do {
        step_with_care(at, interval_end, observer);
        if (at.position < interval_end) continue;
        at = {interval_end, 0, 0, at.blocks};  // A restart puts every walk in step.
        while (at.position < end && interval_end == at.position) {
          interval_end = job_.interval_ends[++interval];
          observer.enter_interval(interval);
        }
      } while (at.position < end && at.position + kMargin >= interval_end);
    }
    return {WalkState::of(at.position - end, at.zigzag, at.slot).packed | at.blocks << 16};
  }

  // How many words a walk may touch after those that hold its bits.
  static constexpr uint32_t kWordsAhead = 4;

 private:
  // No stride from further before an interval's end reaches its last byte.
  static constexpr uint32_t kMargin = 31 + 8;

  static constexpr int kStridesForEachBranch = 4;

  struct Place {
    uint32_t position;
    uint32_t zigzag;
    uint32_t slot;
    uint32_t blocks = 0;
  };

  FDL_INLINE const uint32_t* word_at(uint32_t position) const {
    return words_ + (position / 32 - first_word_);
  }

  FDL_INLINE SkimEntry look_up(uint32_t pair, bool is_dc, uint32_t window) const {
    const uint32_t index = table_index(window);
    const uint32_t* table = tables_ + pair * kSkimTableWords;
    return {table[is_dc ? (index + (kAcEntries << kDcDroppedBits)) >> kDcDroppedBits : index]};
  }

  // Nearly all the decoder's time for entropy codes is spent here. In its last rounds a block has
  // one warp at work, so what counts is the chain from one lookup to the next. The stream is kept
  // 32 bits ahead of the window, to leave its loads out of that chain. Nothing in a stride
  // branches: past `stop`, and at a code that the table lacks, the stride is zero and the walk
  // stands still.
  template <class Observer>
  FDL_INLINE void run(Place& at, uint32_t stop, bool gathers_at_stop, Observer& observer) const {
    constexpr uint32_t kBelowPlaces = Stride::kPlace - 1;
    const uint32_t origin = at.position / 32 * 32;
    const uint32_t length = stop - origin;
    uint32_t sum = at.position - origin + at.zigzag * Stride::kPlace;
    uint32_t blocks = at.blocks;
    // The slots' pairs in a ring that turns with each block.
    const uint32_t ring_top = 2 * slot_count_ - 2;
    uint32_t ring = slot_pairs_ >> (2 * at.slot) | slot_pairs_ << (2 * (slot_count_ - at.slot));
    ring &= (4U << ring_top) - 1;
    const uint32_t* word = word_at(origin);
    uint32_t window = bits_at(swap_bytes(word[0]), swap_bytes(word[1]), sum);
    BitReader ahead(word + 1, sum);
    uint32_t bits = sum & kBelowPlaces;
    Stride stride{};
    do {
      FDL_UNROLL
      for (int i = 0; i < kStridesForEachBranch; ++i) {
        const bool is_dc = sum < Stride::kPlace;
        const bool goes_on = bits < length;
        const SkimEntry entry = look_up(ring & 3, is_dc, window);
        observer.start_block(is_dc && goes_on, blocks, {origin + bits, entry.dc_code(window)});
        stride = entry.stride_from(sum, goes_on);
        sum += stride.packed;
        window = bits_at(window, ahead.window(), stride.packed);
        observer.reach(sum);
        bits = sum & kBelowPlaces;
        ahead.move_to(bits);
        const bool ends = sum >= kCoefficients * Stride::kPlace;
        sum = ends ? bits : sum;
        ring = ends ? ring >> 2 | (ring & 3) << ring_top : ring;
        blocks += ends ? 1 : 0;
      }
    } while (!any_in_warp(stride.packed == 0 && (bits < length || gathers_at_stop)) &&
             stride.packed != 0);
    if (blocks != at.blocks) observer.end_block(blocks, false);
    at = {origin + bits, sum / Stride::kPlace, (at.slot + blocks - at.blocks) % slot_count_,
          blocks};
  }

  // One stride, near the end of an interval or over a code that the table lacks.
  template <class Observer>
  FDL_INLINE void step_with_care(Place& at, uint32_t interval_end, Observer& observer) const {
    const uint32_t window = BitReader(word_at(at.position), at.position).window();
    const uint32_t pair = (slot_pairs_ >> (2 * at.slot)) & 3;
    const bool is_dc = at.zigzag == 0;
    SkimEntry entry = look_up(pair, is_dc, window);
    if (entry.packed == 0) {
      const CodePair& codes = job_.frame.pairs[pair];
      const Step step = search_code(is_dc ? codes.dc : codes.ac, is_dc, window);
      const Stride one = Stride::of(step, is_dc);
      entry = is_dc ? SkimEntry::of_dc(step, one) : SkimEntry::of(one, one);
    }
    const Stride stride = entry.stride_from(at.zigzag * Stride::kPlace);
    at.position += stride.bits();
    // The ones that pad an interval are no whole code, so they reach past its end.
    if (at.position > interval_end) return;
    observer.start_block(is_dc, at.blocks, {at.position - stride.bits(), entry.dc_code(window)});
    at.zigzag += stride.places();
    observer.reach(at.zigzag * Stride::kPlace);
    if (at.zigzag < kCoefficients) return;
    at.zigzag = 0;
    at.slot = at.slot + 1 == slot_count_ ? 0 : at.slot + 1;
    observer.end_block(++at.blocks, interval_end - at.position < 8);
  }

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

  const ImageJob& job_;
  const uint32_t* tables_;
  const uint32_t* words_;
  uint32_t first_word_;
  uint32_t bit_count_;
  bool has_long_intervals_;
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
    const uint32_t room = kBytes / 4 - frame.pair_count * kSkimTableWords - Walker::kWordsAhead;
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
                        (div_up(bits, 32) + Walker::kWordsAhead) * 4, thread);
  }

  FDL_INLINE Walker walker(const ImageJob& job, uint32_t bit_count, uint32_t first) const {
    return {job, bit_count, words, words + job.frame.pair_count * kSkimTableWords, first};
  }

  alignas(kVectorBytes) uint32_t words[kBytes / 4];
};

}  // namespace feedline::jpeg
