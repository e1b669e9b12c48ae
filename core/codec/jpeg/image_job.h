// One image in the CUDA decoder: its description and the arrays that the stages hand on.
#pragma once

#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/jpeg/huffman.h"
#include "codec/jpeg/picture.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg {

// The scan is cut into subsequences, one for each thread. An odd number of words puts the threads
// of a warp on different banks of shared memory.
inline constexpr uint32_t kSubsequenceWords = 33;
inline constexpr uint32_t kSubsequenceBits = kSubsequenceWords * 32;

// Zeros after the unstuffed scan, for the bit reader and for copies of whole vectors.
inline constexpr uint32_t kStreamPadding = 32;

// Reasons to leave an image to libjpeg-turbo, which then gives the verdict.
enum Fault : uint32_t {
  kBadMarker = 1 << 0,     // The scan does not end in EOI, or restart markers are amiss.
  kNoSync = 1 << 1,        // The subsequences did not fall into step in time.
  kBadCode = 1 << 2,       // A code that is not in the table, or a run past coefficient 63.
  kLeftoverData = 1 << 3,  // A restart interval goes on after its last block.
  kOutOfRange = 1 << 4,    // Values at which libjpeg-turbo's 16-bit arithmetic may wrap.
  kNoEnd = 1 << 5,         // The file ends within the scan.
};

// What the stages have found out about an image.
struct Progress {
  // Whether every block has its record. Missing blocks show as intervals that are not done.
  FDL_INLINE bool indexed(const Frame& frame) const {
    return (faults & ~uint32_t{kOutOfRange}) == 0 && intervals_done == frame.interval_count;
  }
  FDL_INLINE bool accepted(const Frame& frame) const { return faults == 0 && indexed(frame); }

  // Whether the file is sound as far as it goes, but lacks blocks. libjpeg-turbo is then sure to
  // refuse it, and would take as long to find that out as the GPU takes for a whole batch.
  FDL_INLINE bool truncated() const { return faults == kNoEnd && intervals_done == 0; }

  uint32_t scan_end = UINT32_MAX;  // The first marker that is not a restart, from ImageJob::raw.
  uint32_t bit_count = 0;
  uint32_t subsequence_count = 0;  // Zero keeps later stages off a scan that is given up.
  uint32_t intervals_done = 0;
  uint32_t faults = 0;
};

// All that is kept of an 8x8 block until its samples are computed. A buffer of coefficients would
// be 16 times the traffic, which costs more than decoding the codes a second time.
struct alignas(8) BlockRecord {
  uint32_t position;  // In bits: first of its DC code, and once those are summed, of its AC codes.
  uint32_t dc;        // First a DcCode, and then the running sum within its tile of MCUs.
};

struct ImageJob : Picture {
  // The scan is bytes [raw_begin, raw_end) of `raw`, which is aligned to a vector.
  Global<const uint8_t> raw;
  uint32_t raw_begin;
  uint32_t raw_end;

  // Scratch memory, in the order in which the stages write it.
  Global<uint32_t> skim_tables;
  Global<AcTable> ac_tables;
  Global<Words<2>> chunk_counts;   // Of dropped bytes and restart markers.
  Global<uint32_t> stream;         // The scan without stuffing and markers.
  Global<uint32_t> interval_ends;  // In bits.
  Global<uint16_t> entries;        // For each subsequence, a WalkState.
  Global<uint32_t> exits;          // For each subsequence, a WalkResult.
  Global<uint32_t> repair_list;    // The subsequences to walk again.
  Global<uint32_t> first_blocks;   // For each subsequence, the blocks that end before it.
  Global<BlockRecord> blocks;      // In scan order.
  Global<uint32_t> dc_bases;       // For each tile of MCUs and component, the sum before the tile.
};

// The unstuffed scan is no longer than the rest of the file.
FDL_INLINE uint32_t max_subsequences(const Frame& frame) {
  return div_up(frame.scan_size, kSubsequenceWords * 4);
}

}  // namespace feedline::jpeg
