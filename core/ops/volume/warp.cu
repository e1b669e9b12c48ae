#include "ops/common/tiles.cuh"
#include "ops/volume/warp.h"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kTileSize = 4 * kThreads;

// A thread makes all the channels of a voxel. A tile is some neighbouring rows, which share most of
// the cache lines that they read.
template <bool Linear, class From, class To>
__global__ void __launch_bounds__(kThreads)
    warp_volumes(Tiles<VolumeWarp> tiles, const std::byte* fills, From from, To to) {
  const auto tile = tiles[blockIdx.x];
  const VolumeWarp warp = tile.job;
  const int64_t end = min((tile.index + 1) * kTileSize, warp.voxels);
#pragma unroll 1
  for (int64_t i = tile.index * kTileSize + threadIdx.x; i < end; i += kThreads) {
    make_voxel<Linear>(warp, i, fills, from, to);
  }
}

}  // namespace

void warp_volumes_on_stream(const std::vector<VolumeWarp>& samples,
                            const std::vector<std::byte>& fills, bool linear, TypePair types,
                            Work& work) {
  const auto tiles = upload_tiles(
      samples, work, [](const VolumeWarp& warp) { return div_up(warp.voxels, kTileSize); });
  const std::byte* device_fills = fills.empty() ? nullptr : work.upload(fills);
  visit_sampling(linear, types, [&](auto is_linear, auto from, auto to) {
    launch<warp_volumes<decltype(is_linear)::value, decltype(from), decltype(to)>>(
        tiles.count, kThreads, work.stream(), tiles, device_fills, from, to);
  });
}

}  // namespace feedline
