#include "device/launch.cuh"
#include "ops/augment/warp.h"
#include "ops/common/bands.cuh"

namespace feedline {
namespace {

// A warp of threads makes a patch of 2 x 16 pixels, not a line, whose source would cross as many
// cache lines as it has pixels once it is turned.
constexpr int kColumns = 16;
constexpr int kRows = kBandThreads / kColumns;

FDL_HOST_DEVICE Bands bands_of(const Warp& sample) {
  return {sample.extents.frames, static_cast<int32_t>(sample.extents.y), kRows};
}

template <bool Linear, class From, class To>
__global__ void __launch_bounds__(kBandThreads, kLeastBandBlocks)
    warp(const Warp* samples, const std::byte* fills, From from, To to) {
  visit_warper<Linear>(samples[blockIdx.y], fills, from, to, [](const auto& warper) {
    const Bands bands = bands_of(warper.warp);
    const auto columns = static_cast<int32_t>(warper.warp.extents.x);
    for_each_band(bands, [&](int64_t frame, int32_t first_row) {
      const int32_t y = first_row + threadIdx.y;
      if (y >= bands.rows) return;
      for (int32_t x = threadIdx.x; x < columns; x += kColumns) warper.make_pixel(frame, y, x);
    });
  });
}

}  // namespace

void warp_on_stream(const std::vector<Warp>& samples, const std::vector<std::byte>& fills,
                    bool linear, TypePair types, Work& work) {
  int64_t most_bands = 0;
  for (const Warp& sample : samples) most_bands = std::max(most_bands, bands_of(sample).count());
  if (most_bands == 0) return;
  const Warp* device_samples = work.upload(samples);
  const std::byte* device_fills = fills.empty() ? nullptr : work.upload(fills);
  visit_sampling(linear, types, [&](auto is_linear, auto from, auto to) {
    launch<warp<decltype(is_linear)::value, decltype(from), decltype(to)>>(
        grid_for_bands(most_bands, samples.size()), dim3(kColumns, kRows), work.stream(),
        device_samples, device_fills, from, to);
  });
}

}  // namespace feedline
