#include "device/launch.cuh"
#include "ops/augment/gaussian_blur.h"
#include "ops/common/bands.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kLeastBlocks = 4;
constexpr int kRows = 8;  // Of a band.

// The longest row for which a band fits the 48 KB of shared memory: 512 pixels of RGB.
constexpr int kSharedRow = 1536;

// Limits the scratch memory for longer rows, and still fills the GPU.
constexpr int64_t kBlocksWithScratch = 1024;

FDL_HOST_DEVICE Bands bands_of(const Blur& sample) { return {sample.planes, sample.rows, kRows}; }
FDL_HOST_DEVICE int32_t scratch_rows(const Blur& sample) { return std::min(sample.rows, +kRows); }

// A band between the two passes. It has room for `rows` of its rows.
struct Band {
  float* values;
  int64_t pitch;
  int32_t rows;

  __device__ float& at(int row, int32_t column) const {
    return values[min(row, rows - 1) * pitch + column];
  }
};

// A thread slides two windows along its column, so a pair of taps costs two loads for all rows.
template <class Access>
__device__ void blur_columns(const Blur& sample, const float* weights, Access from, int64_t plane,
                             int32_t y, const Band& band) {
  constexpr int kTapsAtOnce = std::is_same_v<Access, Untyped<>> ? 1 : 4;
  for (int32_t column = threadIdx.x; column < sample.row_length; column += kThreads) {
    const auto load = [&](int32_t row) {
      return from.load(sample.in, plane + int64_t{row} * sample.row_length + column);
    };
    MirrorWalk up = {y, -1, sample.rows};
    MirrorWalk down = {y, sample.rows > 1, sample.rows};
    float above[kRows];
    float below[kRows];
    float sums[kRows];
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      above[row] = below[row] = load(row == 0 ? y : down.next());
      sums[row] = above[row] * weights[0];
    }
#pragma unroll kTapsAtOnce
    for (int32_t k = 1; k <= sample.y.radius; ++k) {
      for (int row = kRows - 1; row > 0; --row) above[row] = above[row - 1];
      for (int row = 0; row < kRows - 1; ++row) below[row] = below[row + 1];
      above[0] = load(up.next());
      below[kRows - 1] = load(down.next());
      for (int row = 0; row < kRows; ++row) {
        sums[row] = add_pair(sums[row], above[row], below[row], weights[k]);
      }
    }
    for (int row = 0; row < kRows; ++row) {
      if (row < band.rows) band.at(row, column) = sums[row];
    }
  }
}

template <class Access>
__device__ void blur_rows(const Blur& sample, const float* weights, Access to, int64_t plane,
                          int32_t y, const Band& band) {
  for (int32_t column = threadIdx.x; column < sample.row_length; column += kThreads) {
    MirrorWalk left = {column, -sample.channels, sample.row_length};
    MirrorWalk right = {column, sample.channels, sample.row_length};
    float sums[kRows];
    for (int row = 0; row < kRows; ++row) sums[row] = band.at(row, column) * weights[0];
#pragma unroll 1
    for (int32_t k = 1; k <= sample.x.radius; ++k) {
      const int32_t before = left.next();
      const int32_t after = right.next();
      for (int row = 0; row < kRows; ++row) {
        sums[row] = add_pair(sums[row], band.at(row, before), band.at(row, after), weights[k]);
      }
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (y + row >= sample.rows) break;
      to.store(sample.out, plane + int64_t{y + row} * sample.row_length + column, sums[row]);
    }
  }
}

// A block takes a band of whole rows through both passes, so that the floats between them stay in
// shared memory or in the cache. The time then goes on the taps, not on memory.
template <class From, class To>
__global__ void __launch_bounds__(kThreads, kLeastBlocks)
    blur(const Blur* samples, const float* __restrict__ weights, From from, To to) {
  __shared__ float shared[kRows * kSharedRow];
  const Blur sample = samples[blockIdx.y];
  const auto blur_through = [&](const Band& band) {
    for_each_band(bands_of(sample), [&](int64_t plane_index, int32_t y) {
      const int64_t plane = plane_index * sample.rows * sample.row_length;
      blur_columns(sample, weights + sample.y.first_weight, from, plane, y, band);
      __syncthreads();
      blur_rows(sample, weights + sample.x.first_weight, to, plane, y, band);
      __syncthreads();
    });
  };
  if (sample.row_length <= kSharedRow) {
    blur_through({shared, kSharedRow, kRows});
  } else {
    const int64_t first_row = int64_t{blockIdx.x} * scratch_rows(sample);
    blur_through(
        {sample.scratch + first_row * sample.row_length, sample.row_length, scratch_rows(sample)});
  }
}

// Gives a band of scratch memory to each block that needs one, and returns the grid.
dim3 prepare_grid(std::vector<Blur>& samples, Work& work) {
  int64_t blocks = 0;
  std::vector<Blur*> wide;
  for (Blur& sample : samples) {
    blocks = std::max(blocks, bands_of(sample).count());
    if (sample.row_length > kSharedRow) wide.push_back(&sample);
  }
  if (wide.empty()) return grid_for_bands(blocks, samples.size());
  blocks = std::min(blocks, div_up(kBlocksWithScratch, std::ssize(wide)));
  const auto floats_for = [&](const Blur& sample) {
    return std::min(blocks, bands_of(sample).count()) * scratch_rows(sample) * sample.row_length;
  };
  int64_t total = 0;
  for (const Blur* sample : wide) total += floats_for(*sample);
  float* next = work.scratch<float>(total);
  for (Blur* sample : wide) {
    sample->scratch = next;
    next += floats_for(*sample);
  }
  return grid_for_bands(blocks, samples.size());
}

}  // namespace

void blur_on_stream(std::vector<Blur> samples, const std::vector<float>& weights, TypePair types,
                    Work& work) {
  const dim3 grid = prepare_grid(samples, work);
  if (grid.x == 0) return;
  const Blur* device_samples = work.upload(samples);
  const float* device_weights = work.upload(weights);
  visit_types(types, [&](auto from, auto to) {
    launch<blur<decltype(from), decltype(to)>>(grid, kThreads, work.stream(), device_samples,
                                               device_weights, from, to);
  });
}

}  // namespace feedline
