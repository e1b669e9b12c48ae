// Sampling volumes through an affine map: the arithmetic of one voxel, for the CPU and the GPU.
#pragma once

#include <vector>

#include "ops/augment/warp.h"
#include "ops/common/divisor.h"
#include "ops/volume/volume.h"

namespace feedline {

// Where along one axis of the input each output voxel lies.
struct VolumeWarpAxis {
  FDL_HOST_DEVICE WarpSpot at(int32_t z, int32_t y, int32_t x) const {
    // Positions further out than the margin all give the same voxel. Shifted by it the others are
    // positive, so that one truncation to fixed point yields both the index and the weight.
    constexpr int32_t kMargin = 2;
    constexpr int kFractionBits = 24;
    constexpr int64_t kUnit = int64_t{1} << kFractionBits;
    const double exact = per_x * x + (per_y * y + (per_z * z + start + kMargin));
    const double near = std::min(std::max(exact, 0.0), static_cast<double>(extent + kMargin));
    const auto fixed = static_cast<int64_t>(near * kUnit + 0.5);  // NOLINT(*-incorrect-roundings)
    return {static_cast<int32_t>(fixed >> kFractionBits) - kMargin,
            static_cast<float>(static_cast<int32_t>(fixed & (kUnit - 1))) * (1.0F / kUnit)};
  }

  // In elements, from the axis's start. It is -1 outside the input, unless the edge repeats there.
  FDL_HOST_DEVICE int64_t offset_of(int32_t index, bool repeats_edge) const {
    const int32_t nearest = std::max(std::min(index, extent - 1), 0);
    return repeats_edge || (index == nearest && extent != 0) ? nearest * stride : -1;
  }

  double per_x;
  double per_y;
  double per_z;
  double start;
  int64_t stride;
  int32_t extent;
};

// One sample.
struct VolumeWarp {
  const std::byte* in;
  std::byte* out;
  VolumeAxes in_strides;
  VolumeAxes out_strides;
  int64_t voxels = 0;  // Of the output, in all its frames.
  int64_t channels;
  Divisor depth;  // Of the output, as are the next two.
  Divisor height;
  Divisor width;
  VolumeWarpAxis z;
  VolumeWarpAxis y;
  VolumeWarpAxis x;
  bool fills;  // Otherwise the voxels at the edge repeat.
  int64_t first_fill;
  int64_t fill_step;
};

// `index` counts the voxels by frames, slices and rows.
template <bool Linear, class From, class To>
FDL_HOST_DEVICE void make_voxel(const VolumeWarp& warp, int64_t index, const std::byte* fills,
                                From from, To to) {
  const int64_t row = warp.width.quotient(index);
  const int64_t slice = warp.height.quotient(row);
  const int64_t frame = warp.depth.quotient(slice);
  const auto x = static_cast<int32_t>(index - row * warp.width.value());
  const auto y = static_cast<int32_t>(row - slice * warp.height.value());
  const auto z = static_cast<int32_t>(slice - frame * warp.depth.value());

  // The two neighbours along one axis.
  struct Neighbours {
    int64_t offsets[2];
    float weight;
  };
  const auto neighbours = [&](const VolumeWarpAxis& axis) {
    const WarpSpot spot = axis.at(z, y, x);
    return Neighbours{
        {axis.offset_of(spot.index, !warp.fills), axis.offset_of(spot.index + 1, !warp.fills)},
        spot.weight};
  };
  const Neighbours slices = neighbours(warp.z);
  const Neighbours rows = neighbours(warp.y);
  const Neighbours columns = neighbours(warp.x);

  const VolumeAxes& strides = warp.out_strides;
  const int64_t out = frame * strides.frames + z * strides.z + y * strides.y + x * strides.x;
  for (int64_t c = 0; c < warp.channels; ++c) {
    const int64_t in = frame * warp.in_strides.frames + c * warp.in_strides.channels;
    const auto tap = [&](int dz, int dy, int dx) {
      if ((slices.offsets[dz] | rows.offsets[dy] | columns.offsets[dx]) < 0) {
        return to.load(fills, warp.first_fill + c * warp.fill_step);
      }
      return from.load(warp.in, in + slices.offsets[dz] + rows.offsets[dy] + columns.offsets[dx]);
    };
    if constexpr (Linear) {
      // A NaN must not spread to voxels that it has no weight in.
      const auto mix = [](float a, float b, float weight) {
        return weight == 0 ? a : a + (b - a) * weight;
      };
      const auto in_slice = [&](int dz) {
        return mix(mix(tap(dz, 0, 0), tap(dz, 0, 1), columns.weight),
                   mix(tap(dz, 1, 0), tap(dz, 1, 1), columns.weight), rows.weight);
      };
      to.store(warp.out, out + c * strides.channels, mix(in_slice(0), in_slice(1), slices.weight));
    } else {
      to.store(warp.out, out + c * strides.channels, tap(0, 0, 0));
    }
  }
}

void warp_volumes_on_stream(const std::vector<VolumeWarp>& samples,
                            const std::vector<std::byte>& fills, bool linear, TypePair types,
                            Work& work);

}  // namespace feedline
