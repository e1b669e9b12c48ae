// Stage 1: zeroes what later stages add to.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/jpeg/progressive/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg::progressive {

struct Reset : ThreadBlock<256> {
  static constexpr uint32_t kPartMasks = 16 * kThreads;

  struct Shared {};

  static uint32_t parts(const Job& job) { return job.mask_count / kPartMasks + 1; }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t part, Shared&) {
    phase([&](uint32_t thread) {
      const uint32_t end = std::min((part + 1) * kPartMasks, job.mask_count);
      for (uint32_t i = part * kPartMasks + thread; i < end; i += kThreads) job.masks[i] = 0;
      if (part != 0) return;
      if (thread == 0) progress = {};
      for (uint32_t i = thread; i < job.scan_count; i += kThreads) job.blocks_done[i] = 0;
      const uint32_t padding = job.stream_bytes + thread;
      if (padding < 4 * job.stream_words())
        reinterpret_cast<uint8_t*>(job.stream.get())[padding] = 0;
    });
  }
};

}  // namespace feedline::jpeg::progressive
