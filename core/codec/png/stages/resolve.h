// Stage 6: fetches the bytes that tiles copy from earlier tiles, and sums the checksum.
#pragma once

#include <cstdint>

#include "codec/png/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// A tile needs the two before it, so one thread block takes an image's tiles in order, and keeps
// those in shared memory. It would be bound by the latency of global memory, so each thread asks
// for its cells a tile ahead.
struct ResolveCopies : ThreadBlock<kTileBytes / kVectorBytes> {
  static constexpr uint32_t kRingBytes = kHistoryBytes + kTileBytes;

  struct Shared {
    alignas(kVectorBytes) uint8_t ring[kRingBytes];
  };

  static uint32_t parts(const Job&) { return 1; }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t, Shared& shared) {
    if (progress.linked == 0) return;
    const uint32_t size = job.filtered_bytes;
    const uint16_t* cells = job.cells();
    uint8_t* filtered = job.filtered();
    PerThread<State> states;
    phase(
        [&](uint32_t thread) { states[thread] = {cells_at(cells + thread * kVectorBytes), 0, 0}; });
    for (uint32_t tile_start = 0; tile_start < size; tile_start += kTileBytes) {
      const uint32_t own = tile_start % kRingBytes;
      const uint32_t oldest = (own + kTileBytes) % kRingBytes;
      phase([&](uint32_t thread) {
        State& state = states[thread];
        const uint32_t at = tile_start + thread * kVectorBytes;
        const Cells current = state.ahead;
        if (tile_start + kTileBytes < size) state.ahead = cells_at(cells + at + kTileBytes);
        Words<4> bytes{};
        uint32_t sum = 0;
        uint32_t moment = 0;
        FDL_UNROLL
        for (uint32_t i = 0; i < kVectorBytes; ++i) {
          uint32_t cell = current.halves[i / 8].word[i % 8 / 2] >> (i % 2 * 16) & 0xffff;
          if (cell < kHistoryBytes) {
            const uint32_t place = oldest + cell;
            cell = shared.ring[place < kRingBytes ? place : place - kRingBytes];
          }
          const uint32_t byte = cell & 255;
          bytes.word[i / 4] |= byte << (i % 4 * 8);
          sum += byte;
          moment += i * byte;
        }
        store(&shared.ring[own + thread * kVectorBytes], bytes);
        store(filtered + at, bytes);
        // The cells beyond the last row are zeros, and add nothing.
        state.byte_sum += sum;
        state.weighted_sum += uint64_t{size - at} * sum - moment;
      });
    }
    phase([&](uint32_t thread) {
      atomic_add(progress.byte_sum, states[thread].byte_sum % kAdlerModulus);
      atomic_add(progress.weighted_sum, states[thread].weighted_sum % kAdlerModulus);
    });
  }

 private:
  struct Cells {
    Words<4> halves[2];
  };

  struct State {
    Cells ahead;
    uint32_t byte_sum;
    uint64_t weighted_sum;
  };

  static FDL_INLINE Cells cells_at(const uint16_t* cells) {
    return {{load<Words<4>>(cells), load<Words<4>>(cells + 8)}};
  }
};

}  // namespace feedline::png
