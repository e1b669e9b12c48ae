// Stage 4: finds the true pieces, checks their total size, and puts their stretches in order.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/png/bit_reader.h"
#include "codec/png/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// The later stages run only for an image that this one has linked. So a stream that would inflate
// to more than its header says never writes a byte.
struct LinkPieces : ThreadBlock<128> {
  struct Shared {
    bool linked;
  };

  static uint32_t parts(const Job&) { return 1; }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t, Shared& shared) {
    phase([&](uint32_t thread) {
      if (thread != 0) return;
      shared.linked = follow_pieces(job, progress);
      progress.linked = shared.linked ? 1 : 0;
    });
    if (!shared.linked) return;
    phase([&](uint32_t thread) {
      const uint32_t count = std::min(progress.stretch_count, job.most_stretches());
      for (uint32_t i = thread; i < count; i += kThreads) place_stretch(job, i);
    });
  }

 private:
  // Each piece leads to a later slot.
  static FDL_INLINE bool follow_pieces(const Job& job, Progress& progress) {
    uint32_t bytes = 0;
    uint32_t stretches = 0;
    uint32_t end_bit = 0;
    for (uint32_t slot = 0; slot != Piece::kLast;) {
      Piece& piece = job.pieces[slot];
      if (piece.next == kNone || piece.bytes > job.filtered_bytes - bytes) return false;
      piece.bytes_before = bytes;
      piece.stretches_before = stretches;
      bytes += piece.bytes;
      stretches += piece.stretch_count;
      end_bit = piece.end_bit;
      slot = piece.next;
    }
    const uint32_t checksum_bit = round_up(end_bit, 8);
    if (bytes != job.filtered_bytes || checksum_bit + 32 > job.stream_bits()) return false;
    progress.stated_checksum = swap_bytes(peek_at(job.stream.get(), checksum_bit));
    return true;
  }

  static FDL_INLINE void place_stretch(const Job& job, uint32_t index) {
    Stretch& stretch = job.stretches[index];
    const Piece& piece = job.pieces[stretch.slot];
    if (piece.bytes_before == kNone) return;
    const uint32_t place = piece.stretches_before + stretch.number;
    const uint32_t offset = piece.bytes_before + stretch.offset;
    const uint32_t end = offset + stretch.bytes;
    stretch.offset = offset;
    job.stretch_order[place] = index;
    for (uint32_t tile = div_up(offset, kTileBytes); tile * kTileBytes < end; ++tile) {
      job.first_stretches[tile] = place;
    }
  }
};

}  // namespace feedline::png
