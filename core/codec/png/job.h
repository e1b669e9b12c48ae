// What the stages of the CUDA PNG decoder know of an image, and the arrays that they pass on.
#pragma once

#include <cstdint>

#include "codec/image_header.h"
#include "codec/png/raster.h"
#include "codec/stages/intrinsics.h"

namespace feedline::png {

inline constexpr uint32_t kNone = ~0U;

// The stream is followed by zeros, more than the longest block header and a reader's look ahead.
inline constexpr uint32_t kStreamPadding = 640;
inline constexpr uint32_t kFirstBlockBit = 16;  // After the zlib header.

// The stream is cut into slots. The first block that is found in a slot starts a piece, which ends
// where one of its blocks ends at the start of another piece.
inline constexpr uint32_t kSlotBits = 8 * (64 << 10);

// A thread follows the tokens that start within one segment of a block.
inline constexpr uint32_t kSegmentBits = 8 * 44;
inline constexpr uint32_t kMostSegments = 256;  // Of a stretch.

// The inflated data is made in tiles. A cell stands for one byte of a tile. It is kLiteral | byte,
// or the place of the byte that it copies, counted from kHistoryBytes before the tile.
inline constexpr uint32_t kTileBytes = 16 << 10;
inline constexpr uint32_t kHistoryBytes = 32 << 10;
inline constexpr uint32_t kLiteral = 0xff00;

// The lengths of a block's two codes, one after the other.
inline constexpr uint32_t kLiteralSymbols = 288;
inline constexpr uint32_t kDistanceSymbols = 32;
struct alignas(kVectorBytes) CodeLengths {
  uint8_t of[kLiteralSymbols + kDistanceSymbols];
};

struct Chunk {
  uint32_t file_offset;  // Of the content.
  uint32_t stream_end;   // The size of the stream, up to and with this chunk.
};

struct Piece {
  static constexpr uint32_t kLast = kNone - 1;

  uint32_t next;  // A slot, kLast at the end of the stream, or kNone if the piece is broken.
  uint32_t end_bit;
  uint32_t bytes;
  uint32_t stretch_count;

  // These count what the pieces before it hold. They stay kNone if its start was a false one.
  uint32_t bytes_before;
  uint32_t stretches_before;
};

// A stored block, or some segments of a coded one: all that is needed to inflate it on its own.
struct Stretch {
  uint32_t slot;
  uint32_t number;  // Within its piece.
  uint32_t offset;  // Of its bytes: within its piece, and once that is linked, within the image's.
  uint32_t bytes;
  uint32_t block_bit;  // The same for all the stretches of a block.
  uint32_t first_bit;
  uint32_t segment_count;  // Zero for a stored block.
  CodeLengths lengths;

  // The stretch's bytes before the segment << 8 | the segment's bits before its first token.
  uint32_t segments[kMostSegments];
};

// One pass, and the part of it on which the window depends.
struct PassJob {
  uint32_t filtered_offset;
  uint32_t filtered_pitch;
  uint32_t row_count;
  uint32_t needed_rows;
  uint32_t needed_vectors;  // Of each row. The unfiltered rows are this long.
  uint32_t unfiltered_offset;
};

struct Job {
  FDL_INLINE uint32_t stream_bits() const { return 8 * stream_bytes; }
  FDL_INLINE uint32_t padded_stream_bytes() const {
    return round_up(stream_bytes + kStreamPadding, kVectorBytes);
  }
  FDL_INLINE uint32_t slot_count() const { return div_up(stream_bits(), kSlotBits); }
  FDL_INLINE uint32_t tile_count() const { return div_up(filtered_bytes, kTileBytes); }

  // Encoders end a block after some thousands of tokens, or after 64 KiB of their input or more.
  FDL_INLINE uint32_t most_stretches() const {
    return stream_bytes / (4 << 10) + filtered_bytes / (32 << 10) + 8;
  }

  // Three arrays share `inflated`. The filtered rows grow from its start, over the cells that they
  // have been made from. The unfiltered rows follow them, beyond what their readers look ahead to.
  FDL_INLINE uint16_t* cells() const { return reinterpret_cast<uint16_t*>(&inflated[kTileBytes]); }
  FDL_INLINE uint8_t* filtered() const { return inflated.get(); }
  FDL_INLINE uint32_t unfiltered_start() const {
    return tile_count() * kTileBytes + 4 * kVectorBytes;
  }
  FDL_INLINE uint8_t* unfiltered() const { return &inflated[unfiltered_start()]; }

  // The host warns of a 16-bit image that comes out black, so it must see those that may.
  FDL_INLINE bool must_not_be_black() const { return raster.depth == 16 && !wide; }

  Raster raster;
  uint32_t chunk_count;
  uint32_t stream_bytes;
  uint32_t filtered_bytes;
  uint32_t unfiltered_bytes;
  PassJob passes[kInterlacedPasses];

  struct {
    uint32_t y, x, height, width;
  } window;  // In stored pixels.
  Orientation orientation;
  OutputType output_type;
  bool has_palette;
  bool wide;

  Global<const uint8_t> file;
  Global<const Chunk> chunks;
  Global<const Rgb> palette;
  Global<uint8_t> output;

  Global<uint32_t> stream;
  Global<uint32_t> starts;  // For each slot, the bit at which its piece starts, or kNone.
  Global<Piece> pieces;
  Global<Stretch> stretches;         // In no order, and with those of false pieces.
  Global<uint32_t> stretch_order;    // The true ones, in the order of their bytes.
  Global<uint32_t> first_stretches;  // For each tile, a place in `stretch_order`.
  Global<uint8_t> inflated;
};

inline constexpr uint32_t kAdlerModulus = 65521;

// What the stages have found. The host reads it at the end.
struct Progress {
  enum Fault : uint32_t { kMatchBeforeStart = 1, kUnknownFilter = 2 };

  bool accepted(const Job& job) const {
    const uint32_t low = (1 + byte_sum) % kAdlerModulus;
    const uint32_t high = (job.filtered_bytes + weighted_sum) % kAdlerModulus;
    return linked != 0 && faults == 0 && (high << 16 | low) == stated_checksum &&
           (has_light != 0 || !job.must_not_be_black());
  }

  uint32_t stretch_count;
  uint32_t linked;  // The pieces lead to the stream's end, and hold exactly the rows' bytes.
  uint32_t faults;
  uint32_t stated_checksum;
  uint32_t byte_sum;      // The two sums of Adler-32.
  uint32_t weighted_sum;  // Each byte counts once for itself and for each that follows it.
  uint32_t has_light;     // Only if `must_not_be_black`.
};

}  // namespace feedline::png
