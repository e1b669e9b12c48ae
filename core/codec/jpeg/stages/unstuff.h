// Stage 2: finds the end of each scan, and removes its stuffed zeros and restart markers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg {

// Sixteen bytes of a scan, and what is to become of them. The masks have a bit for each byte.
struct ScanPiece {
  static constexpr uint8_t kFirstRestart = 0xd0;
  static constexpr uint8_t kRestartCodes = 8;
  static constexpr uint8_t kEndOfImage = 0xd9;

  // The bytes from `at` on, of which those from `end` on are dropped.
  FDL_INLINE ScanPiece(const ImageJob& job, uint32_t at, uint32_t end)
      : bytes(load_bytes(job, at)) {
    const uint32_t first = at == 0 ? job.raw_begin : 0;
    const uint32_t inside = (1U << std::min(end - at, uint32_t{kVectorBytes})) - (1U << first);
    // Bit 0 is the byte before the piece. One byte in 256 is 0xff, so this loop seldom runs.
    uint32_t escapes = (escape_mask() & inside) << 1 | (at != 0 && job.raw[at - 1] == 0xff);
    uint32_t removed = 0;
    for (; escapes != 0; escapes &= escapes - 1) {
      const int bit = lowest_set_bit(escapes);
      if (at + bit == job.raw_end) break;
      const uint8_t code = job.raw[at + bit];
      if (code == 0) {
        removed |= 2U << bit;
      } else if (code >= kFirstRestart && code < kFirstRestart + kRestartCodes) {
        removed |= 3U << bit;
        restarts |= (1U << bit) >> 1;
      } else {
        other_markers |= (1U << bit) >> 1;
      }
    }
    kept = inside & ~(removed >> 1);
  }

  FDL_INLINE uint32_t dropped_count() const { return kVectorBytes - count_set_bits(kept); }

  Words<4> bytes;
  uint32_t kept = 0;
  uint32_t restarts = 0;  // Markers are noted at their 0xff.
  uint32_t other_markers = 0;

 private:
  static FDL_INLINE Words<4> load_bytes(const ImageJob& job, uint32_t at) {
    if (at + kVectorBytes <= job.raw_end) return load<Words<4>>(&job.raw[at]);
    Words<4> last{};
    FDL_UNROLL
    for (uint32_t i = 0; i < kVectorBytes; ++i) {
      if (at + i < job.raw_end) last.word[i / 4] |= uint32_t{job.raw[at + i]} << (i % 4 * 8);
    }
    return last;
  }

  FDL_INLINE uint32_t escape_mask() const {
    uint32_t mask = 0;
    FDL_UNROLL
    for (int i = 0; i < 4; ++i) {
      // Only 0xff has its top bit set both before and after one is added to its other bits. The
      // product then gathers the four top bits.
      const uint32_t tops = ((bytes.word[i] & 0x7f7f7f7f) + 0x01010101) & bytes.word[i];
      mask |= ((tops & 0x80808080) * 0x00204081 >> 28) << (4 * i);
    }
    return mask;
  }
};

// Both passes give a block one chunk, and a thread one piece of it. They are bound by memory, and
// cost less than one more copy of the files on the host would.
struct ChunkStage : ThreadBlock<256> {
  static constexpr uint32_t kChunkBytes = kThreads * kVectorBytes;

  static uint32_t parts(const ImageJob& job) { return div_up(job.raw_end, kChunkBytes); }
};

struct CountStuffing : ChunkStage {
  struct Shared {
    Words<2> counts;
  };

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t chunk,
                             Shared& shared) {
    phase([&](uint32_t thread) {
      if (thread == 0) shared.counts = {};
    });
    phase([&](uint32_t thread) {
      const uint32_t at = chunk * kChunkBytes + thread * kVectorBytes;
      if (at >= job.raw_end) return;
      const ScanPiece piece(job, at, job.raw_end);
      if (piece.dropped_count() != 0) atomic_add(shared.counts.word[0], piece.dropped_count());
      if (piece.restarts != 0) atomic_add(shared.counts.word[1], count_set_bits(piece.restarts));
      if (piece.other_markers != 0) {
        atomic_min(progress.scan_end, at + lowest_set_bit(piece.other_markers));
      }
    });
    phase([&](uint32_t thread) {
      if (thread == 0) job.chunk_counts[chunk] = shared.counts;
    });
  }
};

// Compacts a chunk in shared memory, at the alignment that it will have in the stream, so that it
// leaves in whole vectors. Whatever follows the scan, such as a phone's second image, is ignored.
struct Unstuff : ChunkStage {
  struct Shared {
    alignas(kVectorBytes) uint8_t tile[kVectorBytes + kChunkBytes + kStreamPadding];
    PrefixSum counts;  // Kept bytes in the low half, restart markers in the high half.
    uint16_t kept[kThreads];
    uint16_t restarts[kThreads];
    Words<4> bytes[kThreads];
    uint32_t dropped_before;
    uint32_t restarts_before;
  };

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t chunk,
                             Shared& shared) {
    const uint32_t scan_end = std::min(progress.scan_end, job.raw_end);
    if (chunk > scan_end / kChunkBytes) return;
    phase([&](uint32_t thread) { classify(job, chunk, scan_end, thread, shared); });
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < chunk; i += kThreads) {
        const Words<2> counts = job.chunk_counts[i];
        if (counts.word[0] != 0) atomic_add(shared.dropped_before, counts.word[0]);
        if (counts.word[1] != 0) atomic_add(shared.restarts_before, counts.word[1]);
      }
    });
    shared.counts.run();

    const bool is_last = chunk == scan_end / kChunkBytes;
    const uint32_t start = chunk * kChunkBytes - shared.dropped_before;  // In the stream.
    const uint32_t size = shared.counts.total & 0xffff;
    const uint32_t lead = start % kVectorBytes;
    phase([&](uint32_t thread) {
      compact(lead, thread, shared);
      note_restarts(job, progress, chunk, start, thread, shared);
      if (is_last && thread < kStreamPadding) shared.tile[lead + size + thread] = 0;
    });
    phase([&](uint32_t thread) {
      copy_exactly(reinterpret_cast<uint8_t*>(job.stream.get()) + (start - lead), shared.tile, lead,
                   lead + size + (is_last ? kStreamPadding : 0), thread);
      if (is_last && thread == 0) {
        finish(job, progress, start + size, shared.restarts_before + (shared.counts.total >> 16));
      }
    });
  }

 private:
  static FDL_INLINE void classify(const ImageJob& job, uint32_t chunk, uint32_t scan_end,
                                  uint32_t thread, Shared& shared) {
    if (thread == 0) shared.dropped_before = shared.restarts_before = 0;
    const uint32_t at = chunk * kChunkBytes + thread * kVectorBytes;
    uint32_t kept = 0;
    uint32_t restarts = 0;
    if (at < scan_end) {
      const ScanPiece piece(job, at, scan_end);
      shared.bytes[thread] = piece.bytes;
      kept = piece.kept;
      restarts = piece.restarts;
    }
    shared.kept[thread] = kept;
    shared.restarts[thread] = restarts;
    shared.counts.values[thread] = count_set_bits(kept) | count_set_bits(restarts) << 16;
  }

  static FDL_INLINE void compact(uint32_t lead, uint32_t thread, Shared& shared) {
    const uint32_t kept = shared.kept[thread];
    if (kept == 0) return;
    const Words<4> bytes = shared.bytes[thread];
    uint32_t to = lead + (shared.counts.values[thread] & 0xffff);
    FDL_UNROLL
    for (uint32_t i = 0; i < kVectorBytes; ++i) {
      if ((kept >> i & 1) != 0) shared.tile[to++] = bytes.byte(i);
    }
  }

  static FDL_INLINE void note_restarts(const ImageJob& job, Progress& progress, uint32_t chunk,
                                       uint32_t start, uint32_t thread, const Shared& shared) {
    const uint32_t before = shared.counts.values[thread];
    uint32_t interval = shared.restarts_before + (before >> 16);
    for (uint32_t rest = shared.restarts[thread]; rest != 0; rest &= rest - 1, ++interval) {
      const int byte = lowest_set_bit(rest);
      const uint8_t code = job.raw[chunk * kChunkBytes + thread * kVectorBytes + byte + 1];
      if (code != ScanPiece::kFirstRestart + interval % ScanPiece::kRestartCodes) {
        atomic_or(progress.faults, kBadMarker);
      }
      if (interval + 1 >= job.frame.interval_count) continue;
      const uint32_t kept_before = count_set_bits(shared.kept[thread] & ((1U << byte) - 1));
      job.interval_ends[interval] = (start + (before & 0xffff) + kept_before) * 8;
    }
  }

  static FDL_INLINE bool ends_image(const ImageJob& job, uint32_t scan_end) {
    constexpr uint32_t kMaxFillBytes = 64;  // Any marker may have more 0xff before it.
    const uint32_t last = std::min(scan_end + kMaxFillBytes, job.raw_end - 1);
    uint32_t code_at = scan_end + 1;
    while (code_at < last && job.raw[code_at] == 0xff) ++code_at;
    return job.raw[code_at] == ScanPiece::kEndOfImage;
  }

  static FDL_INLINE void finish(const ImageJob& job, Progress& progress, uint32_t bytes,
                                uint32_t restarts) {
    const bool has_end = progress.scan_end != UINT32_MAX;
    if (!has_end) {
      atomic_or(progress.faults, kNoEnd);
      // Missing intervals show that blocks are missing. Else the blocks have to be counted.
      if (restarts + 1 < job.frame.interval_count) return;
    }
    if (has_end ? !ends_image(job, progress.scan_end) || restarts + 1 != job.frame.interval_count
                : restarts != 0) {
      atomic_or(progress.faults, kBadMarker);
      return;
    }
    job.interval_ends[restarts] = bytes * 8;
    progress.bit_count = bytes * 8;
    progress.subsequence_count = div_up(bytes * 8, kSubsequenceBits);
  }
};

}  // namespace feedline::jpeg
