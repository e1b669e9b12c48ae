// A grid for images: a row of blocks for each image, and a block for each band of rows. What a
// band's threads have in common is then computed once, in uniform registers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/host_device.h"

namespace feedline {

constexpr int kBandThreads = 128;

// For each multiprocessor, which allows a thread 64 registers. With 80 the kernels are slower.
constexpr int kLeastBandBlocks = 8;

// The bands of one sample.
struct Bands {
  int64_t planes;
  int32_t rows;    // In a plane.
  int32_t height;  // Of a band.

  FDL_HOST_DEVICE int32_t per_plane() const { return div_up(rows, height); }
  FDL_HOST_DEVICE int64_t count() const { return planes * per_plane(); }
};

inline dim3 grid_for_bands(int64_t most_bands, size_t samples) {
  constexpr int64_t kMostBlocksPerSample = 1024;
  return dim3(std::min(most_bands, kMostBlocksPerSample), samples);
}

// Calls `visit(plane, first row)` for each band of this block.
template <class Visit>
__device__ void for_each_band(const Bands& bands, const Visit& visit) {
  for (int64_t band = blockIdx.x; band < bands.count(); band += gridDim.x) {
    const int64_t plane = bands.planes == 1 ? 0 : band / bands.per_plane();
    visit(plane, static_cast<int32_t>(band - plane * bands.per_plane()) * bands.height);
  }
}

}  // namespace feedline
