// Stage 3: follows the blocks of each piece, and notes where the tokens of every segment start.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/png/codes.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// A Huffman decoder that starts at the wrong bit soon falls into step with the right one. So every
// thread walks a segment from a guess, and walks it again whenever the one before ends elsewhere.
// A photo settles in about three rounds. Nothing is inflated yet: the bytes are only counted.
//
// This is bound by the chain of dependent lookups in shared memory, so the segments to redo are
// gathered into dense warps.
class IndexPieces : public ThreadBlock<kMostSegments> {
 public:
  // A piece that takes more rounds than this, which is about 0.1 s, is left to the host.
  static constexpr uint32_t kMostRounds = 1 << 14;
  static constexpr uint32_t kRoundsPerHeader = 4;

  // Where a walk has ended: after its segment's last token, or after a stop.
  struct Exit {
    uint16_t bit;    // From the start of the segment.
    uint16_t flags;  // Those of a CodeEntry.
  };

  struct Round {
    uint32_t pending;
    uint32_t first_pending;
    uint32_t first_stop;
  };

  struct Shared {
    Codes codes;
    PrefixSum bytes;
    Exit exits[kThreads];
    uint8_t entries[kThreads];  // The bits of each segment before its first token.
    uint8_t to_walk[kThreads];
    Round rounds[2];  // For even and odd ones.
    uint8_t length_code[DynamicHeader::kFull];
    uint32_t header_end;
    uint32_t stretch;
  };

  static uint32_t parts(const Job& job) { return job.slot_count(); }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t slot, Shared& shared) {
    IndexPieces piece(job, progress, slot, shared);
    const uint32_t next = piece.bit_ == kNone ? kNone : piece.follow_blocks();
    phase([&](uint32_t thread) {
      if (thread != 0) return;
      job.pieces[slot] = {next, piece.bit_, piece.bytes_, piece.stretch_count_, kNone, kNone};
    });
  }

 private:
  FDL_INLINE IndexPieces(const Job& job, Progress& progress, uint32_t slot, Shared& shared)
      : job_(job), progress_(progress), shared_(shared), slot_(slot), bit_(job.starts[slot]) {}

  // Returns the piece's `next`. The functions below return false if the piece is broken.
  FDL_INLINE uint32_t follow_blocks() {
    while (may_go_on()) {
      const uint32_t slot = bit_ / kSlotBits;
      if (slot != slot_ && job_.starts[slot] == bit_) return slot;
      const uint32_t first_bits = peek_at(job_.stream.get(), bit_);
      const auto type = static_cast<BlockType>(first_bits >> 1 & 3);
      block_bit_ = bit_;
      bit_ += kBlockTypeBits;
      rounds_ += kRoundsPerHeader;
      if (type == BlockType::kInvalid) break;
      if (!(type == BlockType::kStored ? follow_stored() : follow_coded(type))) break;
      if ((first_bits & 1) != 0) return Piece::kLast;
    }
    return kNone;
  }

  FDL_INLINE bool may_go_on() const {
    return bit_ < job_.stream_bits() && bytes_ <= job_.filtered_bytes && rounds_ < kMostRounds;
  }

  FDL_INLINE bool follow_stored() {
    bit_ = round_up(bit_, 8);
    const uint32_t sizes = peek_at(job_.stream.get(), bit_);
    const uint32_t bytes = sizes & 0xffff;
    bit_ += 32;
    if (bytes != ~sizes >> 16 || bit_ + 8 * bytes > job_.stream_bits()) return false;
    if (bytes != 0 && !add_stretch(bytes, 0)) return false;
    bit_ += 8 * bytes;
    return true;
  }

  FDL_INLINE bool follow_coded(BlockType type) {
    if (type == BlockType::kFixed) {
      set_fixed_lengths();
    } else if (!read_lengths()) {
      return false;
    }
    if (!shared_.codes.build<ThreadBlock>()) return false;
    while (may_go_on()) {
      const uint32_t last = synchronize();
      const Exit exit = shared_.exits[last];
      phase([&](uint32_t i) {
        if (i > last) shared_.bytes.values[i] = 0;
      });
      shared_.bytes.run();
      if (!add_stretch(shared_.bytes.total, last + 1)) return false;
      bit_ += last * kSegmentBits + exit.bit;
      if ((exit.flags & CodeEntry::kStop) != 0) return (exit.flags & CodeEntry::kInvalid) == 0;
    }
    return false;
  }

  FDL_INLINE void set_fixed_lengths() {
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < sizeof(CodeLengths); i += kThreads) {
        const uint32_t literal_length = i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
        shared_.codes.lengths.of[i] = i < kLiteralSymbols ? literal_length : 5;
      }
    });
  }

  FDL_INLINE bool read_lengths() {
    uint8_t* lengths = shared_.codes.lengths.of;
    BitReader reader(job_.stream.get(), bit_);
    const DynamicHeader header(reader);
    if (!header.is_valid()) return false;
    phase([&](uint32_t thread) {
      if (thread < DynamicHeader::kFull) shared_.length_code[thread] = header.decode(thread);
      for (uint32_t i = thread; i < sizeof(CodeLengths); i += kThreads) lengths[i] = 0;
    });
    phase([&](uint32_t thread) {
      if (thread != 0) return;
      const auto decode = [&](uint32_t bits) {
        return shared_.length_code[bits % DynamicHeader::kFull];
      };
      const auto put = [&](uint32_t symbol, uint32_t length) {
        const uint32_t literals = header.literal_count();
        lengths[symbol < literals ? symbol : symbol - literals + kLiteralSymbols] = length;
        return true;
      };
      shared_.header_end = header.read_lengths(reader, decode, put) ? reader.position() : kNone;
    });
    bit_ = shared_.header_end;
    return bit_ != kNone;
  }

  // Settles the segments from `bit_` on, and returns the last that belongs to this block.
  FDL_INLINE uint32_t synchronize() {
    const uint32_t count =
        std::min(div_up(job_.stream_bits() - bit_, kSegmentBits), uint32_t{kThreads});
    phase([&](uint32_t i) {
      shared_.entries[i] = 0;
      shared_.to_walk[i] = i;
    });
    // The first segment's entry is true, and each round settles at least one more.
    for (uint32_t pending = count;;) {
      Round& round = shared_.rounds[++rounds_ % 2];
      phase([&](uint32_t thread) {
        if (thread == 0) round = {.pending = 0, .first_pending = count, .first_stop = count - 1};
        if (thread < pending) walk(shared_.to_walk[thread]);
      });
      phase([&](uint32_t i) {
        if (i + 1 >= count) return;
        const Exit exit = shared_.exits[i];
        if ((exit.flags & CodeEntry::kStop) != 0) return atomic_min(round.first_stop, i);
        if (exit.bit - kSegmentBits == shared_.entries[i + 1]) return;
        shared_.entries[i + 1] = exit.bit - kSegmentBits;
        shared_.to_walk[atomic_add(round.pending, 1)] = i + 1;
        atomic_min(round.first_pending, i + 1);
      });
      if (round.first_pending > round.first_stop) return round.first_stop;
      pending = round.pending;
    }
  }

  FDL_INLINE void walk(uint32_t segment) {
    const uint32_t start = bit_ + segment * kSegmentBits;
    BitReader reader(job_.stream.get(), start + shared_.entries[segment]);
    uint32_t bytes = 0;
    uint32_t flags = 0;
    while (reader.position() < start + kSegmentBits) {
      const Token token = shared_.codes.read(reader);
      if (token.entry.has(CodeEntry::kStop)) {
        flags = token.entry.packed & (CodeEntry::kStop | CodeEntry::kInvalid);
        break;
      }
      bytes += token.bytes;
    }
    shared_.bytes.values[segment] = bytes;
    shared_.exits[segment] = {static_cast<uint16_t>(reader.position() - start),
                              static_cast<uint16_t>(flags)};
  }

  FDL_INLINE bool add_stretch(uint32_t bytes, uint32_t segment_count) {
    // A match of 258 bytes takes at least two bits.
    static_assert(kMostSegments * (kSegmentBits / 2) * 258 < 1 << 24);
    phase([&](uint32_t thread) {
      if (thread == 0) shared_.stretch = atomic_add(progress_.stretch_count, 1);
    });
    if (shared_.stretch >= job_.most_stretches()) return false;
    Stretch& stretch = job_.stretches[shared_.stretch];
    phase([&](uint32_t i) {
      if (segment_count != 0) {
        copy_vectors(&stretch.lengths, &shared_.codes.lengths, sizeof(CodeLengths), i);
      }
      if (i < segment_count)
        stretch.segments[i] = shared_.bytes.values[i] << 8 | shared_.entries[i];
      if (i != 0) return;
      stretch.slot = slot_;
      stretch.number = stretch_count_;
      stretch.offset = bytes_;
      stretch.bytes = bytes;
      stretch.block_bit = block_bit_;
      stretch.first_bit = bit_;
      stretch.segment_count = segment_count;
    });
    ++stretch_count_;
    bytes_ += bytes;
    return true;
  }

  const Job& job_;
  Progress& progress_;
  Shared& shared_;
  uint32_t slot_;

  // These are the same in every thread.
  uint32_t bit_;
  uint32_t block_bit_ = 0;
  uint32_t bytes_ = 0;
  uint32_t stretch_count_ = 0;
  uint32_t rounds_ = 0;
};

}  // namespace feedline::png
