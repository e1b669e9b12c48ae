#include "data/element.h"
#include "ops/common/tiles.cuh"
#include "ops/volume/line_pass.h"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kTileSize = 8 * kThreads;

// A thread makes one element at a time, in the output's order. Its neighbours read neighbouring
// elements whichever axis is filtered, and the caches serve the taps that they share.
template <class Sum>
__global__ void __launch_bounds__(kThreads)
    filter_lines(Tiles<LinePass> tiles, const LineTaps* __restrict__ table,
                 const Sum* __restrict__ weights) {
  const auto tile = tiles[blockIdx.x];
  const LinePass pass = tile.job;
  const int64_t inner = pass.inner.value();
  const int64_t end = min((tile.index + 1) * kTileSize, pass.elements());
#pragma unroll 1
  for (int64_t i = tile.index * kTileSize + threadIdx.x; i < end; i += kThreads) {
    const int64_t row = pass.inner.quotient(i);
    const int64_t outer = pass.out_extent.quotient(row);
    const LineTaps taps = table[pass.first_taps + row - outer * pass.out_extent.value()];
    const int64_t first = (outer * pass.in_extent + taps.first - row) * inner + i;
    const Sum* weight = weights + taps.first_weight;
    const Sum sum = visit_dtype(pass.from, [&](auto zero) {
      const auto* in = reinterpret_cast<const decltype(zero)*>(pass.in) + first;
      Sum total = convert<Sum>(in[0]) * weight[0];
#pragma unroll 2
      for (int32_t k = 1; k < taps.count; ++k) total += convert<Sum>(in[k * inner]) * weight[k];
      return total;
    });
    visit_dtype(pass.to, [&](auto zero) {
      reinterpret_cast<decltype(zero)*>(pass.out)[i] = convert<decltype(zero)>(sum);
    });
  }
}

}  // namespace

template <class Sum>
void filter_lines_on_stream(const std::vector<LinePass>& passes, const LineTaps* taps,
                            const Sum* weights, Work& work) {
  const auto tiles = upload_tiles(
      passes, work, [](const LinePass& pass) { return div_up(pass.elements(), kTileSize); });
  launch<filter_lines<Sum>>(tiles.count, kThreads, work.stream(), tiles, taps, weights);
}

template void filter_lines_on_stream(const std::vector<LinePass>&, const LineTaps*, const float*,
                                     Work&);
template void filter_lines_on_stream(const std::vector<LinePass>&, const LineTaps*, const double*,
                                     Work&);

}  // namespace feedline
