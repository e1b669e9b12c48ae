// One image in the progressive CUDA decoder: its description and the stages' arrays.
#pragma once

#include <cstdint>

#include "codec/jpeg/picture.h"
#include "codec/jpeg/progressive/code_table.h"
#include "codec/jpeg/progressive/scan.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg::progressive {

// What the stages have found out about an image. With either flag it goes to the host.
struct Progress {
  FDL_INLINE bool accepted() const { return damaged == 0 && out_of_range == 0; }

  uint32_t scans_drawn;
  uint32_t damaged;       // A scan holds something other than its blocks.
  uint32_t out_of_range;  // Values at which libjpeg-turbo's 16-bit arithmetic may wrap.
};

// Marks the start of a block that an earlier block's code has called empty. It has no codes of its
// own, but in a refinement it still has correction bits.
inline constexpr uint32_t kInEmptyRun = 1U << 31;

struct Job : Picture {
  // With zeros at the end, so that 32 bits can be read from any position up to the last scan's end.
  FDL_INLINE uint32_t stream_words() const { return div_up(stream_bytes, 4) + 2; }

  // The host's Script.
  Global<const uint8_t> file;
  Global<const Scan> scans;
  Global<const HuffmanCode> codes;
  Global<const Chunk> chunks;
  Global<const uint32_t> restarts;
  uint32_t scan_count;
  uint32_t code_count;
  uint32_t chunk_count;
  uint32_t stream_bytes;

  uint32_t first_mask[kMaxComponents];
  uint32_t mask_count;
  uint32_t start_count;
  uint32_t dc_sum_count;

  // Scratch memory. No coefficients are kept: they would take five times as much.
  Global<CodeTable> tables;
  Global<uint32_t> stream;       // The scans without stuffing and markers.
  Global<uint32_t> blocks_done;  // For each scan, how many of its blocks are in `masks`.
  Global<uint64_t> masks;        // For each block that is refined, its nonzero coefficients so far.
  Global<uint32_t> starts;       // For each AC scan, the bit positions of its plane_blocks.
  Global<uint16_t> dc_sums;      // For each first DC scan, its running sums in scan order.
};

}  // namespace feedline::jpeg::progressive
