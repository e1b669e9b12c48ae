#include <algorithm>

#include "ops/audio/conversion.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kFramesPerPlainTile = 8 * kThreads;

// A block's window of input holds the starts of its output frames, and this many taps after them.
// A longer filter takes several windows.
constexpr int kMostStarts = 2048;
constexpr int kGroupsPerWindow = 128;

__device__ void write(const Conversion& job, int64_t frame, int channel, float amplitude) {
  visit_dtype(job.target.dtype,
              [&](auto zero) { job.write<decltype(zero)>(frame, channel, amplitude); });
}

// Bound by memory.
__global__ void convert_plainly(Tiles<Conversion> tiles) {
  const auto tile = tiles[blockIdx.x];
  const Conversion job = tile.job;
  const int channel = static_cast<int>(tile.index % job.out_channels());
  const int64_t first = tile.index / job.out_channels() * kFramesPerPlainTile;
  const int64_t end = min(first + kFramesPerPlainTile, job.frames);
#pragma unroll 1
  for (int64_t frame = first + threadIdx.x; frame < end; frame += kThreads) {
    if (job.is_copy()) {
      const int64_t index = frame * job.channels + channel;
      visit_dtype(job.source.dtype, [&](auto zero) {
        using T = decltype(zero);
        reinterpret_cast<T*>(job.to)[index] = job.number<T>(index);
      });
    } else {
      write(job, frame, channel, visit_dtype(job.source.dtype, [&](auto zero) {
              return job.read<decltype(zero)>(frame, channel);
            }));
    }
  }
}

FDL_HOST_DEVICE int frames_per_tile(Ratio ratio) {
  if (ratio.down * kThreads <= ratio.up * kMostStarts) return kThreads;
  return static_cast<int>(div_up(ratio.up * kMostStarts, ratio.down));
}

__device__ void load_window(const Conversion& job, int channel, int64_t start, int count,
                            float* window) {
  visit_dtype(job.source.dtype, [&](auto zero) {
#pragma unroll 1
    for (int k = threadIdx.x; k < count; k += kThreads) {
      const int64_t frame = start + k;
      window[k] = frame >= 0 && frame < job.frames ? job.read<decltype(zero)>(frame, channel) : 0;
    }
  });
}

__device__ void add_products(const float* __restrict__ weights, const float* inputs, float* sums) {
  const float4 low = __ldg(reinterpret_cast<const float4*>(weights));
  const float4 high = __ldg(reinterpret_cast<const float4*>(weights) + 1);
  const float group[kTapGroup] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int k = 0; k < kTapGroup; ++k) sums[k] += group[k] * inputs[k];
}

// A thread for each output frame of one channel. Bound by its loads from the window and the table.
__global__ void resample(Tiles<Conversion> tiles) {
  __shared__ float window[kMostStarts + kGroupsPerWindow * kTapGroup];
  const auto tile = tiles[blockIdx.x];
  const Conversion job = tile.job;
  const SincFilter& filter = job.filter;
  const int tile_frames = frames_per_tile(filter.ratio);
  const int channel = static_cast<int>(tile.index % job.out_channels());
  const int64_t first = tile.index / job.out_channels() * tile_frames;
  const int64_t last = min(first + tile_frames, job.out_frames) - 1;
  const int64_t frame = min(first + threadIdx.x, last);
  const int64_t start = filter.start_of(first);
  const int starts = static_cast<int>(filter.start_of(last) - start);
  const float* inputs = window + (filter.start_of(frame) - start);
  const SincFilter::Blend blend =
      filter.exact ? SincFilter::Blend{static_cast<int>(frame) % filter.rows, 0}
                   : filter.blend_at(frame * filter.ratio.down % filter.ratio.up);

  float sums[2][kTapGroup] = {};
  const float* weights = filter.weights + blend.row * kTapGroup;
  for (int done = 0; done < filter.groups; done += kGroupsPerWindow) {
    const int groups = min(kGroupsPerWindow, filter.groups - done);
    if (done > 0) __syncthreads();
    load_window(job, channel, start + done * kTapGroup, starts + groups * kTapGroup, window);
    __syncthreads();
    for (int group = 0; group < groups; ++group, weights += filter.rows * kTapGroup) {
      add_products(weights, inputs + group * kTapGroup, sums[0]);
      if (!filter.exact) add_products(weights + kTapGroup, inputs + group * kTapGroup, sums[1]);
    }
  }
  if (first + threadIdx.x > last || frame < job.skipped) return;
  const float amplitude = add_group(sums[0]);
  write(job, frame, channel,
        filter.exact ? amplitude : mix(amplitude, add_group(sums[1]), blend.share));
}

}  // namespace

void convert_on_stream(const std::vector<Conversion>& jobs, Work& work) {
  const auto plain = upload_tiles(jobs, work, [](const Conversion& job) {
    if (job.filter.groups != 0) return int64_t{0};
    return div_up(job.out_frames, kFramesPerPlainTile) * job.out_channels();
  });
  launch<convert_plainly>(plain.count, kThreads, work.stream(), plain);
  const auto filtered = upload_tiles(jobs, work, [](const Conversion& job) {
    if (job.filter.groups == 0) return int64_t{0};
    return div_up(job.out_frames, frames_per_tile(job.filter.ratio)) * job.out_channels();
  });
  launch<resample>(filtered.count, kThreads, work.stream(), filtered);
}

}  // namespace feedline
