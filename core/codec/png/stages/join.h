// Stage 1: joins the IDAT chunks into one aligned stream, with zeros after it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codec/png/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::png {

// Bound by memory.
struct JoinChunks : ThreadBlock<256> {
  static constexpr uint32_t kPartBytes = 4 * kThreads * kVectorBytes;

  struct Shared {};

  static uint32_t parts(const Job& job) { return div_up(job.padded_stream_bytes(), kPartBytes); }

  static FDL_INLINE void run(const Job& job, Progress& progress, uint32_t part, Shared&) {
    const uint32_t end = std::min((part + 1) * kPartBytes, job.padded_stream_bytes());
    phase([&](uint32_t thread) {
      if (part == 0 && thread == 0) progress = {};
      for (uint32_t at = part * kPartBytes + thread * kVectorBytes; at < end;
           at += kThreads * kVectorBytes) {
        store(&job.stream[at / 4], at < job.stream_bytes ? gather(job, at) : Words<4>{});
      }
    });
  }

 private:
  static FDL_INLINE uint32_t chunk_at(const Job& job, uint32_t at) {
    uint32_t low = 0;
    for (uint32_t high = job.chunk_count - 1; low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (job.chunks[middle].stream_end > at) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  static FDL_INLINE const uint8_t* byte_in(const Job& job, uint32_t chunk, uint32_t at) {
    const uint32_t chunk_start = chunk == 0 ? 0 : job.chunks[chunk - 1].stream_end;
    return &job.file[job.chunks[chunk].file_offset + (at - chunk_start)];
  }

  static FDL_INLINE Words<4> gather(const Job& job, uint32_t at) {
    uint32_t chunk = chunk_at(job, at);
    Words<4> vector{};
    if (at + kVectorBytes <= job.chunks[chunk].stream_end) {
      // These words reach at most into the chunk's type and its checksum.
      const uint8_t* first = byte_in(job, chunk, at);
      const uint32_t skew = reinterpret_cast<uintptr_t>(first) % 4;
      FDL_UNROLL
      for (uint32_t i = 0; i < 4; ++i) {
        const uint8_t* word = first - skew + 4 * i;
        vector.word[i] = low_bits_at(load<uint32_t>(word), load<uint32_t>(word + 4), 8 * skew);
      }
      return vector;
    }
    FDL_UNROLL
    for (uint32_t i = 0; i < kVectorBytes; ++i) {
      if (at + i >= job.stream_bytes) continue;
      if (at + i == job.chunks[chunk].stream_end) ++chunk;
      vector.word[i / 4] |= uint32_t{*byte_in(job, chunk, at + i)} << (i % 4 * 8);
    }
    return vector;
  }
};

}  // namespace feedline::png
