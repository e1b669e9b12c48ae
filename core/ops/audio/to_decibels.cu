#include "ops/audio/maximum.cuh"
#include "ops/audio/to_decibels.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kValuesPerTile = 16 * kThreads;

__global__ void find_references(Tiles<Decibels> tiles, Maximum* largest) {
  const auto tile = tiles[blockIdx.x];
  const Decibels job = tile.job;
  if (job.reference > 0) return;
  const int64_t first = tile.index * kValuesPerTile;
  const int64_t end = min(first + kValuesPerTile, job.count);
  int32_t bits = 0;
  for (int64_t i = first + threadIdx.x; i < end; i += kThreads) {
    bits = max(bits, reference_bits(job.from[i]));
  }
  raise(largest[tile.job_index], bits);
}

__global__ void to_decibels(Tiles<Decibels> tiles, const Maximum* largest) {
  const auto tile = tiles[blockIdx.x];
  const Decibels job = tile.job;
  const float log_reference = job.log_reference(static_cast<int32_t>(largest[tile.job_index]));
  const int64_t first = tile.index * kValuesPerTile;
  const int64_t end = min(first + kValuesPerTile, job.count);
  for (int64_t i = first + threadIdx.x; i < end; i += kThreads) {
    job.to[i] = job.of(job.from[i], log_reference);
  }
}

}  // namespace

void decibels_on_stream(const std::vector<Decibels>& jobs, Work& work) {
  const auto tiles = upload_tiles(
      jobs, work, [](const Decibels& job) { return div_up(job.count, kValuesPerTile); });
  Maximum* largest = zeroed_scratch<Maximum>(tiles.jobs, work);
  launch<find_references>(tiles.count, kThreads, work.stream(), tiles, largest);
  launch<to_decibels>(tiles.count, kThreads, work.stream(), tiles, largest);
}

}  // namespace feedline
