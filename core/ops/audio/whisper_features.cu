#include <algorithm>

#include "base/avx2.h"
#include "ops/audio/maximum.cuh"
#include "ops/audio/whisper_features.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kValuesPerTile = 16 * kThreads;

// `largest` has an entry for each job that has tiles, and both kernels have the same tiles: parts
// of the output's rows.
struct RowPart {
  int64_t row;
  int64_t first;

  __device__ RowPart(const WhisperLevels& job, int64_t tile)
      : row(tile % job.filters), first(tile / job.filters * kValuesPerTile) {}
};

__global__ void find_largest(Tiles<WhisperLevels> tiles, Maximum* largest) {
  const auto tile = tiles[blockIdx.x];
  const WhisperLevels job = tile.job;
  const RowPart part(job, tile.index);
  const float* from = job.from + part.row * job.windows;
  const int64_t end = min(part.first + kValuesPerTile, job.windows);
  int32_t bits = 0;
  for (int64_t i = part.first + threadIdx.x; i < end; i += kThreads) {
    bits = max(bits, reference_bits(from[i]));
  }
  raise(largest[tile.job_index], bits);
}

// Bound by writing, most of which is padding.
__global__ void write_levels(Tiles<WhisperLevels> tiles, const Maximum* largest) {
  const auto tile = tiles[blockIdx.x];
  const WhisperLevels job = tile.job;
  const RowPart part(job, tile.index);
  const float* from = job.from + part.row * job.windows;
  float* to = job.to + part.row * job.length;
  const float lowest = WhisperLevels::lowest_level(static_cast<int32_t>(largest[tile.job_index]));
  const float padding = WhisperLevels::of(0, lowest);
  const int64_t end = min(part.first + kValuesPerTile, job.length);
  for (int64_t i = part.first + threadIdx.x; i < end; i += kThreads) {
    to[i] = i < job.windows ? WhisperLevels::of(from[i], lowest) : padding;
  }
}

void write_rows(WhisperLevels job) {
  int32_t largest = 0;
  for (int64_t i = 0; i < job.filters * job.windows; ++i) {
    largest = std::max(largest, reference_bits(job.from[i]));
  }
  const float lowest = WhisperLevels::lowest_level(largest);
  for (int64_t row = 0; row < job.filters; ++row) {
    const float* __restrict from = job.from + row * job.windows;
    float* __restrict to = job.to + row * job.length;
    for (int64_t i = 0; i < job.windows; ++i) to[i] = WhisperLevels::of(from[i], lowest);
    std::fill(to + job.windows, to + job.length, WhisperLevels::of(0, lowest));
  }
}

}  // namespace

void whisper_levels_on_host(const WhisperLevels& job) {
  with_avx2([&] { write_rows(job); });
}

void whisper_levels_on_stream(const std::vector<WhisperLevels>& jobs, Work& work) {
  const auto tiles = upload_tiles(jobs, work, [](const WhisperLevels& job) {
    return job.filters * div_up(job.length, kValuesPerTile);
  });
  if (tiles.count == 0) return;
  Maximum* largest = zeroed_scratch<Maximum>(tiles.jobs, work);
  launch<find_largest>(tiles.count, kThreads, work.stream(), tiles, largest);
  launch<write_levels>(tiles.count, kThreads, work.stream(), tiles, largest);
}

}  // namespace feedline
