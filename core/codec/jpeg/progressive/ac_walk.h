// One thread's walk through an AC scan, which finds where its blocks start.
//
// This is what a file waits for. A refinement cannot be entered in the middle, as a sequential scan
// can: the number of bits after a code depends on the block that it belongs to. So the walk is
// serial, and bound by the latency of shared memory. Its tables leave it two dependent loads for a
// code in a refinement, and one in a first scan. It checks nothing, and takes no branch at the end
// of a block. On damaged data it stays within its tables, and the reader of the block finds out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "codec/jpeg/progressive/read_block.h"
#include "codec/jpeg/progressive/scan_threads.h"
#include "codec/jpeg/progressive/shared_bytes.h"

namespace feedline::jpeg::progressive {

// A block's row has a slot for each place at which a code can leave it: one for each coefficient of
// the band that is still zero, and the block's end if that is not one of them. The slots lie at the
// end of the row. Each holds the number of correction bits from the block's start up to there.
struct WalkRow {
  static constexpr uint32_t kLastSlot = kCoefficients - 1;

  // The number of slots is 1 to 63, so the first byte is free to say where they begin.
  FDL_INLINE void fill(const Scan& scan, uint64_t nonzero) {
    const uint64_t known = (nonzero & scan.band()) >> scan.first;
    const uint32_t length = scan.last - scan.first + 1;
    const uint32_t total = count_coefficients(known);
    const uint32_t count = length - total + static_cast<uint32_t>(known >> (length - 1));
    uint32_t slot = kCoefficients - count;
    uint32_t passed = 0;
    FDL_UNROLL
    for (uint32_t k = 0; k < kLastSlot; ++k) {
      if (k < length) slots[slot] = passed;
      if ((known >> k & 1) != 0) {
        ++passed;
      } else {
        ++slot;
      }
    }
    slots[kLastSlot] = total;
    slots[0] = sizeof(WalkRow) - count;  // From the last slot of the row before.
  }

  uint8_t slots[kCoefficients];
  uint32_t
      start;  // The result. It also makes a row an odd number of words, against bank conflicts.
};

struct WalkTables {
  static constexpr uint32_t kStretchBits = 4096;  // Twice what a block can take.
  static constexpr uint32_t kMargin = 192;        // For a step past the end, and one more load.

  // A code that ends the band overshoots any row. Its move is kEndsBand plus the number of empty
  // blocks that it announces, up to kManyEmpty.
  static constexpr uint32_t kEndsBand = kCoefficients;
  static constexpr uint32_t kManyEmpty = 254;
  static constexpr uint32_t kOutside = 255;  // In the margin.

  // The window may lack its last three bits, which only matter to counts beyond kManyEmpty.
  static FDL_INLINE uint32_t move_of(Code code, uint32_t window) {
    return code.ends_band() ? std::min(kEndsBand + code.empty_blocks(window), uint32_t{kManyEmpty})
                            : code.zeros() + 1;
  }

  CodeTable codes;
  ScanThreads::Stretch<kStretchBits> stretch;
  // For the code at each offset of the stretch: how many slots it moves on, and its bits.
  alignas(4) uint8_t moves[kStretchBits + kMargin];
  alignas(4) uint8_t bits[kStretchBits + kMargin];
  WalkRow rows[ScanThreads::kThreads + 1];  // The walk looks one row ahead.
};

// The state between two blocks.
struct AcWalk {
  uint32_t position;
  uint32_t block;
  uint32_t next_restart;  // The block that starts the next interval.
  uint32_t empty_blocks;  // Those that a code has announced, and that are yet to be passed.
};

template <bool kRefines>
class AcWalker {
 public:
  // `origin` is the stretch's first bit, and `first` the block of the first row.
  FDL_INLINE AcWalker(const Scan& scan, WalkTables& tables, uint32_t origin, uint32_t first)
      : scan_(scan),
        tables_(tables),
        memory_(&tables),
        moves_(memory_.address_of(tables.moves)),
        rows_(memory_.address_of(tables.rows)),
        to_position_(origin - moves_),
        first_(first) {}

  // Up to block `end`, or as far as the stretch allows.
  FDL_INLINE AcWalk walk_on(AcWalk walk, uint32_t end) const {
    while (walk.block < end && walk_within_interval(walk, std::min(end, walk.next_restart))) {
      if (walk.block != walk.next_restart) continue;
      walk.position = round_up(walk.position, 8);
      walk.empty_blocks = 0;
      walk.next_restart += scan_.mcus_per_interval;
    }
    return walk;
  }

 private:
  static constexpr uint32_t kRowBytes = sizeof(WalkRow);
  static constexpr uint32_t kToNextRow = kRowBytes - WalkRow::kLastSlot;  // From a last slot.
  static constexpr uint32_t kToBits = offsetof(WalkTables, bits) - offsetof(WalkTables, moves);
  static constexpr uint32_t kToNextStart = kToNextRow + offsetof(WalkRow, start);

  // Both are addresses: of the next code's move, and of the last slot in the latest block's row.
  struct Cursor {
    uint32_t at;
    uint32_t last_slot;
  };

  FDL_INLINE uint32_t last_slot_before(uint32_t block) const {
    return rows_ + (block - first_) * kRowBytes - kToNextRow;
  }

  FDL_INLINE uint32_t corrections_up_to(uint32_t slot) const {
    return kRefines ? memory_.byte(slot) : 0;
  }

  // How far it is from the last slot of a row to just before the first slot of the next.
  FDL_INLINE uint32_t gap_after(uint32_t last_slot) const {
    return kRefines ? memory_.byte(last_slot + kToNextRow)
                    : kRowBytes - (scan_.last - scan_.first + 1);
  }

  FDL_INLINE void set_start_after(uint32_t last_slot, uint32_t start) const {
    memory_.set_word(last_slot + kToNextStart, start);
  }

  // Returns false if the stretch is used up before block `stop`. The block that reaches out of it
  // is walked again in the next.
  FDL_INLINE bool walk_within_interval(AcWalk& walk, uint32_t stop) const {
    const uint32_t final_slot = last_slot_before(stop);
    Cursor cursor = {walk.position - to_position_, last_slot_before(walk.block)};
    for (;;) {
      FDL_NO_UNROLL
      for (; walk.empty_blocks != 0 && cursor.last_slot != final_slot; --walk.empty_blocks) {
        set_start_after(cursor.last_slot, (cursor.at + to_position_) | kInEmptyRun);
        cursor.last_slot += kRowBytes;
        cursor.at += corrections_up_to(cursor.last_slot);
      }
      if (cursor.last_slot == final_slot) break;
      const uint32_t move = follow_codes(cursor, final_slot, walk.empty_blocks);
      if (move == WalkTables::kOutside) {
        const uint32_t row = (cursor.last_slot - rows_) / kRowBytes;
        walk.block = first_ + row;
        walk.position = tables_.rows[row].start;
        return false;
      }
    }
    walk.block = stop;
    walk.position = cursor.at + to_position_;
    return true;
  }

  // Goes through whole blocks, up to the final slot, a code that announces empty blocks, or the
  // margin. Returns the last move.
  FDL_INLINE uint32_t follow_codes(Cursor& cursor, uint32_t final_slot, uint32_t& empty) const {
    uint32_t at = std::min(cursor.at, moves_ + WalkTables::kStretchBits);
    uint32_t next_move = memory_.byte(at);
    uint32_t bits = memory_.byte(at + kToBits);
    uint32_t slot = cursor.last_slot + gap_after(cursor.last_slot);
    set_start_after(cursor.last_slot, cursor.at + to_position_);
    uint32_t last_slot = cursor.last_slot + kRowBytes;
    uint32_t base = at;  // `at` without the corrections of its block.
    uint32_t move = 0;
    uint32_t code_at = 0;
    uint32_t target = 0;
    // With no exit in its middle, all else can happen while the loads are under way.
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    do {
      target = std::min(slot + next_move, last_slot);
      const uint32_t corrections = corrections_up_to(target);
      const uint32_t gap = gap_after(last_slot);
      move = next_move;
      code_at = at;
      base += bits;
      at = base + corrections;
      next_move = memory_.byte(at);
      bits = memory_.byte(at + kToBits);
      const bool ends_block = target == last_slot;
      if (ends_block) set_start_after(last_slot, at + to_position_);
      base = ends_block ? at : base;
      slot = ends_block ? target + gap : target;
      last_slot += ends_block ? kRowBytes : 0;
    } while ((move <= WalkTables::kEndsBand) & (target != final_slot));
    cursor = {at, target};
    if (move < WalkTables::kManyEmpty) {
      empty = std::max(move, uint32_t{WalkTables::kEndsBand}) - WalkTables::kEndsBand;
    } else if (move == WalkTables::kManyEmpty) {
      const uint32_t window = tables_.stretch.window(code_at - moves_);
      empty = tables_.codes.find(window).empty_blocks(window);
    }
    return move;
  }

  const Scan& scan_;
  WalkTables& tables_;
  SharedBytes memory_;
  uint32_t moves_;  // These two are addresses.
  uint32_t rows_;
  uint32_t to_position_;  // From the address of a move to its code's position in the stream.
  uint32_t first_;
};

}  // namespace feedline::jpeg::progressive
