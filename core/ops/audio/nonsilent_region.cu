#include "ops/audio/maximum.cuh"
#include "ops/audio/nonsilent_region.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kWarp = 32;
constexpr int kFramesPerThread = 4;

// What the passes have found out about a clip.
struct Findings {
  Maximum peak;  // The bits of a double, which are ordered as it is when it is not negative.
  Maximum loudest_sum;
  Maximum frames_from_first;  // From the first loud frame to the clip's end.
  Maximum end;

  __device__ double peak_power() const { return __longlong_as_double(static_cast<int64_t>(peak)); }
};

// The part of one clip that a block works on.
struct Stretch {
  RegionSearch search;
  Findings* found;
  int64_t first;
  int64_t end;
};

__device__ Stretch stretch_of_block(Tiles<RegionSearch> tiles, Findings* findings) {
  const auto tile = tiles[blockIdx.x];
  const int64_t first = tile.index * tile.job.stretch();
  return {tile.job, findings + tile.job_index, first,
          min(first + tile.job.stretch(), tile.job.frames)};
}

// Returns the sum of the values of the earlier threads, and adds those of all to `total`.
__device__ int64_t scan_block(int64_t value, int64_t& total) {
  __shared__ int64_t warp_sums[kThreads / kWarp];
  int64_t sum = value;
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const int64_t earlier = __shfl_up_sync(~0U, sum, distance);
    if (threadIdx.x % kWarp >= distance) sum += earlier;
  }
  __syncthreads();
  if (threadIdx.x % kWarp == kWarp - 1) warp_sums[threadIdx.x / kWarp] = sum;
  __syncthreads();
  for (int warp = 0; warp < kThreads / kWarp; ++warp) {
    if (warp < threadIdx.x / kWarp) sum += warp_sums[warp];
    total += warp_sums[warp];
  }
  return sum - value;
}

// Calls visit(frame, sum of the window that ends there), in some thread, for each frame.
template <class Visit>
__device__ void slide(const Stretch& stretch, const Quantizer& quantizer, const Visit& visit) {
  const RegionSearch& search = stretch.search;
  const auto power = [&](int64_t frame) { return frame < 0 ? 0 : quantizer(search.power(frame)); };
  int64_t part = 0;
  for (int64_t frame = stretch.first - 1 - threadIdx.x;
       frame >= 0 && frame >= stretch.first - search.window; frame -= kThreads) {
    part += power(frame);
  }
  int64_t carried = 0;
  scan_block(part, carried);

  for (int64_t at = stretch.first; at < stretch.end; at += kThreads * kFramesPerThread) {
    const int64_t first = at + threadIdx.x * kFramesPerThread;
    int64_t changes[kFramesPerThread];
    int64_t change = 0;
#pragma unroll
    for (int k = 0; k < kFramesPerThread; ++k) {
      if (first + k < stretch.end) change += power(first + k) - power(first + k - search.window);
      changes[k] = change;
    }
    int64_t before = carried;
    before += scan_block(change, carried);
#pragma unroll
    for (int k = 0; k < kFramesPerThread; ++k) {
      if (first + k < stretch.end) visit(first + k, before + changes[k]);
    }
  }
}

__global__ void find_peaks(Tiles<RegionSearch> tiles, Findings* findings) {
  const Stretch stretch = stretch_of_block(tiles, findings);
  double peak = 0;
  for (int64_t frame = stretch.first + threadIdx.x; frame < stretch.end; frame += kThreads) {
    peak = max(peak, stretch.search.finite_power(frame));
  }
  raise(stretch.found->peak, __double_as_longlong(peak));
}

__global__ void find_loudest_windows(Tiles<RegionSearch> tiles, Findings* findings) {
  const Stretch stretch = stretch_of_block(tiles, findings);
  if (stretch.search.reference_power > 0) return;
  int64_t loudest = 0;
  slide(stretch, stretch.search.measuring(stretch.found->peak_power()),
        [&](int64_t, int64_t sum) { loudest = max(loudest, sum); });
  raise(stretch.found->loudest_sum, loudest);
}

__global__ void find_loud_frames(Tiles<RegionSearch> tiles, Findings* findings) {
  const Stretch stretch = stretch_of_block(tiles, findings);
  const RegionSearch& search = stretch.search;
  Findings& found = *stretch.found;
  const Quantizer quantizer =
      search.searching(found.peak_power(), static_cast<int64_t>(found.loudest_sum));
  const int64_t least = search.least_loud_sum(quantizer);
  int64_t first = search.frames;
  int64_t end = 0;
  slide(stretch, quantizer, [&](int64_t frame, int64_t sum) {
    if (sum < least) return;
    first = min(first, frame);
    end = frame + 1;
  });
  raise(found.frames_from_first, search.frames - first);
  raise(found.end, end);
}

__global__ void report_regions(Tiles<RegionSearch> tiles, const Findings* findings) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= tiles.jobs) return;
  const RegionSearch& search = tiles.entries[i].job;
  search.report(search.frames - static_cast<int64_t>(findings[i].frames_from_first),
                static_cast<int64_t>(findings[i].end));
}

}  // namespace

void search_on_stream(const std::vector<RegionSearch>& searches, Work& work) {
  // An empty clip has a tile too, since it has a result. A failed one has none.
  const auto tiles = upload_tiles(searches, work, [](const RegionSearch& search) {
    return std::max<int64_t>(div_up(search.frames, search.stretch()), search.begin != nullptr);
  });
  Findings* findings = zeroed_scratch<Findings>(tiles.jobs, work);
  launch<find_peaks>(tiles.count, kThreads, work.stream(), tiles, findings);
  launch<find_loudest_windows>(tiles.count, kThreads, work.stream(), tiles, findings);
  launch<find_loud_frames>(tiles.count, kThreads, work.stream(), tiles, findings);
  launch<report_regions>(div_up(tiles.jobs, kThreads), kThreads, work.stream(), tiles, findings);
}

}  // namespace feedline
