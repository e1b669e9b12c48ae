#include "ops/audio/preemphasis_filter.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kSamplesPerTile = 16 * kThreads;

__global__ void emphasize(Tiles<Preemphasis> tiles) {
  const auto tile = tiles[blockIdx.x];
  const Preemphasis job = tile.job;
  const int64_t first = tile.index * kSamplesPerTile;
  const int64_t end = min(first + kSamplesPerTile, job.count);
  for (int64_t i = first + threadIdx.x; i < end; i += kThreads) job.to[i] = job.at(i);
}

}  // namespace

void emphasize_on_stream(const std::vector<Preemphasis>& jobs, Work& work) {
  const auto tiles = upload_tiles(
      jobs, work, [](const Preemphasis& job) { return div_up(job.count, kSamplesPerTile); });
  launch<emphasize>(tiles.count, kThreads, work.stream(), tiles);
}

}  // namespace feedline
