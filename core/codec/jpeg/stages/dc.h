// Stage 6: turns the DC differences into values.
#pragma once

#include <cstdint>

#include "codec/jpeg/image_job.h"
#include "codec/jpeg/skim_entry.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg {

// A prefix sum for each component, in two levels so that a large image spreads over the GPU: within
// tiles of MCUs, then over the tiles. Bound by memory. The sums run on through restarts, and wrap;
// dc_value subtracts what came before the interval.
struct SumDcWithinTiles : ThreadBlock<256> {
  static constexpr uint32_t kTileMcus = kThreads;

  struct Shared {
    PrefixSum sums[kMaxComponents];
  };

  static FDL_INLINE uint32_t parts(const ImageJob& job) {
    return div_up(job.frame.mcu_count, kTileMcus);
  }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t tile,
                             Shared& shared) {
    const Frame& frame = job.frame;
    if (!progress.indexed(frame)) return;
    const uint32_t components = frame.component_count;
    // Calls visit(record) for the blocks of one component in the thread's MCU.
    const auto for_each_block = [&](uint32_t thread, uint32_t c, auto visit) {
      const uint32_t mcu = tile * kTileMcus + thread;
      if (mcu >= frame.mcu_count) return;
      const uint32_t count = frame.components[c].block_count;
      BlockRecord* records =
          &job.blocks[mcu * frame.blocks_per_mcu + frame.components[c].first_block];
      for (uint32_t i = 0; i < count; ++i) visit(records[i]);
    };
    phase([&](uint32_t thread) {
      for (uint32_t c = 0; c < components; ++c) {
        uint32_t sum = 0;
        for_each_block(thread, c,
                       [&](const BlockRecord& record) { sum += DcCode{record.dc}.difference(); });
        shared.sums[c].values[thread] = sum;
      }
    });
    for (uint32_t c = 0; c < components; ++c) shared.sums[c].run();
    phase([&](uint32_t thread) {
      for (uint32_t c = 0; c < components; ++c) {
        uint32_t sum = shared.sums[c].values[thread];
        for_each_block(thread, c, [&](BlockRecord& record) {
          const DcCode code{record.dc};
          record = {record.position + code.bits(), sum += code.difference()};
        });
        if (thread == 0) job.dc_bases[tile * kMaxComponents + c] = shared.sums[c].total;
      }
    });
  }
};

// One warp for each component.
struct SumDcOverTiles : ThreadBlock<kWarpSize> {
  using Shared = PrefixSum;

  static uint32_t parts(const ImageJob& job) { return job.frame.component_count; }

  static FDL_INLINE void run(const ImageJob& job, Progress& progress, uint32_t c, Shared& shared) {
    if (!progress.indexed(job.frame)) return;
    uint32_t* bases = &job.dc_bases[c];
    shared.run_over(
        SumDcWithinTiles::parts(job), [&](uint32_t tile) { return bases[tile * kMaxComponents]; },
        [&](uint32_t tile, uint32_t before) { bases[tile * kMaxComponents] = before; });
  }
};

// The DC coefficient of a block of component `c`, once both sums have run.
FDL_INLINE int16_t dc_value(const ImageJob& job, uint32_t c, uint32_t mcu, BlockRecord record) {
  const Frame& frame = job.frame;
  const auto base = [&](uint32_t of_mcu) {
    return job.dc_bases[of_mcu / SumDcWithinTiles::kTileMcus * kMaxComponents + c];
  };
  uint32_t sum = base(mcu) + record.dc;
  if (mcu >= frame.mcus_per_interval) {
    const uint32_t before = mcu - mcu % frame.mcus_per_interval - 1;
    const uint32_t last_block =
        frame.components[c].first_block + frame.components[c].block_count - 1;
    sum -= base(before) + job.blocks[before * frame.blocks_per_mcu + last_block].dc;
  }
  return static_cast<int16_t>(sum);
}

}  // namespace feedline::jpeg
