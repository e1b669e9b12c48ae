// Stage 5: inflates each tile on its own, but for the bytes that it copies from earlier tiles.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/png/codes.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// Threads first turn their segments' tokens into cells, and then follow each copy to a literal or
// out of the tile. Both are bound by dependent lookups in shared memory.
struct ExpandTiles : ThreadBlock<kMostSegments> {
  struct Shared {
    alignas(kVectorBytes) uint16_t cells[kTileBytes];
    Codes codes;
  };

  static uint32_t parts(const Job& job) { return job.tile_count(); }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t tile, Shared& shared) {
    if (progress.linked == 0) return;
    const int tile_start = tile * kTileBytes;
    const int size = std::min(job.filtered_bytes - tile_start, uint32_t{kTileBytes});
    uint32_t block_bit = kNone;  // Of the block whose codes are built.
    for (int place = job.first_stretches[tile], filled = 0; filled < size; ++place) {
      const Stretch& stretch = job.stretches[job.stretch_order[place]];
      if (stretch.segment_count != 0 && stretch.block_bit != block_bit) {
        block_bit = stretch.block_bit;
        phase([&](uint32_t thread) {
          copy_vectors(&shared.codes.lengths, &stretch.lengths, sizeof(CodeLengths), thread);
        });
        shared.codes.build<ThreadBlock>();
      }
      // From here on, positions count from the start of the tile.
      const int first = static_cast<int>(stretch.offset) - tile_start;
      filled = std::min(first + static_cast<int>(stretch.bytes), size);
      phase([&](uint32_t thread) {
        if (stretch.segment_count == 0) {
          const auto* stream = reinterpret_cast<const uint8_t*>(job.stream.get());
          const uint8_t* stored = stream + stretch.first_bit / 8;
          for (int at = std::max(first, 0) + thread; at < filled; at += kThreads) {
            shared.cells[at] = kLiteral | stored[at - first];
          }
        } else if (thread < stretch.segment_count) {
          expand_segment(job, progress, stretch, thread, tile_start, filled, shared);
        }
      });
    }
    phase([&](uint32_t thread) {
      for (uint32_t at = size + thread; at < kTileBytes; at += kThreads)
        shared.cells[at] = kLiteral;
    });
    follow_copies(job.cells() + tile_start, shared.cells);
  }

 private:
  static FDL_INLINE void expand_segment(const Job& job, Progress& progress, const Stretch& stretch,
                                        uint32_t segment, int tile_start, int end, Shared& shared) {
    const auto start_of = [&](uint32_t i) {
      return static_cast<int>(stretch.offset + (stretch.segments[i] >> 8)) - tile_start;
    };
    int position = start_of(segment);
    if (segment + 1 < stretch.segment_count) end = std::min(end, start_of(segment + 1));
    if (end <= std::max(position, 0)) return;

    const uint32_t entry = stretch.segments[segment] & 255;
    BitReader reader(job.stream.get(), stretch.first_bit + segment * kSegmentBits + entry);
    bool reaches_too_far = false;
    while (position < end) {
      const Token token = shared.codes.read(reader);
      const int first = std::max(position, 0);
      // A match that overlaps itself repeats the bytes before it, so no copy leads into its own.
      uint32_t cell = kLiteral | token.value;
      const uint32_t own_start = kHistoryBytes + first;
      if (token.entry.has(CodeEntry::kMatch)) {
        cell = own_start - token.value;
        reaches_too_far |= static_cast<int>(token.value) > tile_start + position;
      }
      position += token.bytes;
      FDL_NO_UNROLL
      for (int at = first; at < std::min(position, end); ++at) {
        shared.cells[at] = cell;
        if (++cell == own_start) cell -= token.value;
      }
    }
    if (reaches_too_far) atomic_or(progress.faults, Progress::kMatchBeforeStart);
  }

  // Copies lead backwards. The cells are settled a step at a time, from the tile's start, so a
  // chain ends as soon as it leaves its step.
  static FDL_INLINE void follow_copies(uint16_t* out, uint16_t* cells) {
    using Group = Words<2>;
    constexpr uint32_t kGroupCells = 4;
    PerThread<Group> settled;
    FDL_NO_UNROLL
    for (uint32_t step = 0; step < kTileBytes; step += kThreads * kGroupCells) {
      phase([&](uint32_t thread) {
        const uint32_t at = step + thread * kGroupCells;
        const auto group = load<Group>(&cells[at]);
        uint32_t own[] = {group.word[0] & 0xffff, group.word[0] >> 16, group.word[1] & 0xffff,
                          group.word[1] >> 16};
        for (bool moved = true; moved;) {
          moved = false;
          FDL_UNROLL
          for (uint32_t& cell : own) {
            if (cell - kHistoryBytes >= kTileBytes) continue;
            cell = cells[cell - kHistoryBytes];
            moved = true;
          }
        }
        settled[thread] = {{own[0] | own[1] << 16, own[2] | own[3] << 16}};
        store(&out[at], settled[thread]);
      });
      phase([&](uint32_t thread) { store(&cells[step + thread * kGroupCells], settled[thread]); });
    }
  }
};

}  // namespace feedline::png
