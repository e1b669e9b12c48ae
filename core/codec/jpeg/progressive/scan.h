// One scan of a progressive JPEG, as plain data for the kernels.
#pragma once

#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/stages/intrinsics.h"

namespace feedline::jpeg::progressive {

// A scan gives a band of coefficients their high bits, or refines them by one more bit. A DC scan
// may interleave components. An AC scan has one component, and each of its MCUs is one block.
struct Scan {
  FDL_INLINE bool is_dc() const { return first == 0; }
  FDL_INLINE bool holds(uint32_t c) const { return (components >> c & 1) != 0; }

  // A bit for each of its coefficients, in zigzag order.
  FDL_INLINE uint64_t band() const {
    return (~uint64_t{0} << first) & (~uint64_t{0} >> (63 - last));
  }

  FDL_INLINE bool builds_on(const Scan& earlier) const {
    return refines && (components & earlier.components) != 0 && (band() & earlier.band()) != 0;
  }

  uint32_t begin;  // These two are bit positions in the file's unstuffed stream.
  uint32_t end;
  uint32_t mcu_columns;
  uint32_t mcu_count;
  uint32_t mcus_per_interval;  // Between restart markers; mcu_count if there are none.
  uint32_t first_restart;      // Index into the file's restart positions.
  uint32_t first_code;         // Index into the file's codes. Each of its components has one.
  uint32_t first_result;       // Index into Job::dc_sums or Job::starts.
  uint8_t first;               // The band, in zigzag order.
  uint8_t last;
  uint8_t low_bit;     // The lowest bit of the coefficients that it gives.
  uint8_t components;  // A bit for each.
  uint8_t blocks_per_mcu;
  uint8_t block_counts[kMaxComponents];  // Within an MCU; zero for a component that it lacks.
  bool refines;
  bool is_refined;  // Whether a later scan builds on it.
};

// A piece of a scan in the file. It never ends between a 0xff and the byte that explains it.
struct Chunk {
  static constexpr uint32_t kMaxBytes = 4096;

  uint32_t file_offset;
  uint32_t file_bytes;
  uint32_t stream_offset;
  uint32_t stream_bytes;  // Without stuffed zeros and restart markers.
};

}  // namespace feedline::jpeg::progressive
