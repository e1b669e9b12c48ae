#include "ops/audio/projection.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kOutputsPerTile = 4 * kThreads;

// Bound by reading the input: neighbouring rows find most of theirs in the cache.
__global__ void multiply(Tiles<Projection> tiles) {
  const auto tile = tiles[blockIdx.x];
  const Projection job = tile.job;
  const int64_t first = tile.index * kOutputsPerTile;
  const int64_t end = min(first + kOutputsPerTile, job.outputs());
  for (int64_t i = first + threadIdx.x; i < end; i += kThreads) {
    const int64_t line = i / job.inner;
    const Band band = job.bands[line % job.rows];
    job.to[i] = job.at(line / job.rows, band, i % job.inner);
  }
}

}  // namespace

void project_on_stream(const std::vector<Projection>& jobs, Work& work) {
  const auto tiles = upload_tiles(
      jobs, work, [](const Projection& job) { return div_up(job.outputs(), kOutputsPerTile); });
  launch<multiply>(tiles.count, kThreads, work.stream(), tiles);
}

}  // namespace feedline
