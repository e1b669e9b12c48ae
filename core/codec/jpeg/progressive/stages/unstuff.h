// Stage 3: copies the scans into one stream, without their stuffed zeros and restart markers.
#pragma once

#include <cstdint>

#include "codec/jpeg/progressive/job.h"
#include "codec/stages/thread_block.h"

namespace feedline::jpeg::progressive {

// The host has had to pass every 0xff to find the scans, so it knows where each chunk goes. A
// thread block compacts one in shared memory, at the alignment that it will have in the stream.
struct Unstuff : ThreadBlock<Chunk::kMaxBytes / kVectorBytes> {
  struct Shared {
    alignas(kVectorBytes) uint8_t stuffed[Chunk::kMaxBytes + kVectorBytes];
    alignas(kVectorBytes) uint8_t compacted[kVectorBytes + Chunk::kMaxBytes];
    PrefixSum counts;
  };

  static uint32_t parts(const Job& job) { return job.chunk_count; }

  static FDL_INLINE void run(const Job& job, Progress&, uint32_t part, Shared& shared) {
    const Chunk chunk = job.chunks[part];
    const uint32_t lead = chunk.stream_offset % kVectorBytes;
    phase([&](uint32_t thread) {
      for (uint32_t i = thread; i < sizeof(shared.stuffed); i += kThreads) {
        shared.stuffed[i] = i < chunk.file_bytes ? job.file[chunk.file_offset + i] : 0;
      }
    });
    phase([&](uint32_t thread) {
      uint32_t count = 0;
      for_each_kept(chunk, thread, shared, [&](uint32_t) { ++count; });
      shared.counts.values[thread] = count;
    });
    shared.counts.run();
    phase([&](uint32_t thread) {
      uint32_t to = lead + shared.counts.values[thread];
      for_each_kept(chunk, thread, shared, [&](uint32_t byte) { shared.compacted[to++] = byte; });
    });
    phase([&](uint32_t thread) {
      copy_exactly(reinterpret_cast<uint8_t*>(job.stream.get()) + (chunk.stream_offset - lead),
                   shared.compacted, lead, lead + chunk.stream_bytes, thread);
    });
  }

 private:
  // The byte after a 0xff is always dropped, and the 0xff too unless that byte is zero.
  template <class Visit>
  static FDL_INLINE void for_each_kept(const Chunk& chunk, uint32_t thread, const Shared& shared,
                                       Visit visit) {
    const uint32_t first = thread * kVectorBytes;
    if (first >= chunk.file_bytes) return;
    const auto bytes = load<Words<4>>(&shared.stuffed[first]);
    uint32_t before = first == 0 ? 0 : shared.stuffed[first - 1];
    FDL_UNROLL
    for (uint32_t i = 0; i < kVectorBytes; ++i) {
      const uint32_t byte = bytes.byte(i);
      const uint32_t after =
          i + 1 < kVectorBytes ? bytes.byte(i + 1) : shared.stuffed[first + kVectorBytes];
      if (first + i < chunk.file_bytes && before != 0xff && (byte != 0xff || after == 0)) {
        visit(byte);
      }
      before = byte;
    }
  }
};

}  // namespace feedline::jpeg::progressive
