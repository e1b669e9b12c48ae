#include "base/avx2.h"
#include "ops/audio/kaldi_fbank.h"
#include "ops/audio/to_decibels.h"
#include "ops/common/tiles.cuh"
#include "ops/random/normal.h"

namespace feedline {
namespace {

constexpr int kThreads = 256;
constexpr int kValuesPerTile = 4 * kThreads;

// A window is summed as by a warp: term k adds to the running sum k % kLanes, and those sums are
// then added in halves.
constexpr int kLanes = 32;
constexpr int kWindowsPerTile = kThreads / kLanes;

FDL_HOST_DEVICE inline float dithered(const KaldiOptions& options, const KaldiJob& job, int64_t i) {
  const auto noise = static_cast<float>(draws::standard_normal(job.random.bits_at(i)));
  return job.from[i] + options.dither * noise;
}

// Kaldi mirrors a clip so that its first and last frames are repeated.
FDL_HOST_DEVICE inline int64_t mirrored(int64_t frame, int64_t frames) {
  frame = (frame < 0 ? -frame - 1 : frame) % (2 * frames);
  return frame < frames ? frame : 2 * frames - 1 - frame;
}

// One window, whose frames are `sample(0)` and so on.
template <class Sample>
struct Window {
  Sample sample;
  float preemphasis;
  const float* weights;
  float mean = 0;

  FDL_HOST_DEVICE float centred(int k) const { return sample(k) - mean; }

  // The frame before the first is the first.
  FDL_HOST_DEVICE float shaped(int k, int before) const {
    return (centred(k) - preemphasis * centred(before)) * weights[k];
  }
};

struct Inside {
  const float* start;

  FDL_HOST_DEVICE float operator()(int k) const { return start[k]; }
};

struct NearAnEnd {
  const float* clip;
  int64_t start;
  int64_t frames;

  FDL_HOST_DEVICE float operator()(int k) const { return clip[mirrored(start + k, frames)]; }
};

// A team has `sum(count, term)`, which gives every member the sum of the terms, and
// `each(count, task)`. A member gets the same numbers in both.
#pragma nv_exec_check_disable
template <class Team, class Sample>
FDL_HOST_DEVICE void cut_window(const KaldiOptions& options, const KaldiJob& job, int64_t index,
                                Team team, Sample sample) {
  const int length = options.window_length;
  Window<Sample> window = {sample, options.preemphasis, options.window};
  if (options.remove_dc_offset) window.mean = team.sum(length, sample) / static_cast<float>(length);
  float* __restrict to = job.cut + index * length;
  team.each(length, [=](int k, int before) { to[k] = window.shaped(k, before); });
  if (options.energy_column < 0) return;
  const float energy = team.sum(length, [=, raw = options.raw_energy](int k) {
    const float value = raw ? window.centred(k) : to[k];
    return value * value;
  });
  if (team.is_first()) job.energies[index] = energy;
}

#pragma nv_exec_check_disable
template <class Team>
FDL_HOST_DEVICE void cut_window(const KaldiOptions& options, const KaldiJob& job, int64_t index,
                                Team team) {
  const float* clip = options.dither != 0 ? job.dithered : job.from;
  const int64_t start = options.first_start + index * options.step;
  if (start >= 0 && start + options.window_length <= job.frames) {
    cut_window(options, job, index, team, Inside{clip + start});
  } else {
    cut_window(options, job, index, team, NearAnEnd{clip, start, job.frames});
  }
}

struct LoneThread {
  static bool is_first() { return true; }

  template <class Task>
  static void each(int count, const Task& task) {
    task(0, 0);
    for (int k = 1; k < count; ++k) task(k, k - 1);
  }

  template <class Term>
  static float sum(int count, const Term& term) {
    float sums[kLanes] = {};
    int first = 0;
    for (; first + kLanes <= count; first += kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) sums[lane] += term(first + lane);
    }
    for (int lane = 0; first + lane < count; ++lane) sums[lane] += term(first + lane);
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
    }
    return sums[0];
  }
};

struct Warp {
  int lane;

  __device__ bool is_first() const { return lane == 0; }

  template <class Task>
  __device__ void each(int count, const Task& task) const {
    for (int k = lane; k < count; k += kLanes) task(k, max(k - 1, 0));
  }

  template <class Term>
  __device__ float sum(int count, const Term& term) const {
    float sum = 0;
    for (int k = lane; k < count; k += kLanes) sum += term(k);
    for (int half = kLanes / 2; half > 0; half /= 2) sum += __shfl_xor_sync(~0U, sum, half);
    return sum;
  }
};

FDL_HOST_DEVICE inline float floored_log(float x, float floor) {
  const float level = binary_log(x < floor ? floor : x) * 0.693147181F;
  return x <= FLT_MAX ? level : x;
}

FDL_HOST_DEVICE inline float feature(const KaldiOptions& options, const KaldiJob& job,
                                     int64_t window, int column) {
  if (column == options.energy_column) {
    return floored_log(job.energies[window], options.energy_floor);
  }
  const int filter = options.energy_column == 0 ? column - 1 : column;
  const float sum = job.sums[filter * job.windows + window];
  return options.use_log ? floored_log(sum, FLT_EPSILON) : sum;
}

__global__ void add_dither(KaldiOptions options, Tiles<KaldiJob> tiles) {
  const auto tile = tiles[blockIdx.x];
  const KaldiJob job = tile.job;
  const int64_t first = tile.index * kValuesPerTile;
  const int64_t end = min(first + kValuesPerTile, job.frames);
  for (int64_t i = first + threadIdx.x; i < end; i += kThreads) {
    job.dithered[i] = dithered(options, job, i);
  }
}

// A warp for each window. Bound by writing, as the windows overlap in the cache.
__global__ void cut_windows(KaldiOptions options, Tiles<KaldiJob> tiles) {
  const auto tile = tiles[blockIdx.x];
  const KaldiJob job = tile.job;
  const int64_t index = tile.index * kWindowsPerTile + threadIdx.x / kLanes;
  if (index >= job.windows) return;
  cut_window(options, job, index, Warp{static_cast<int>(threadIdx.x % kLanes)});
}

__global__ void write_features(KaldiOptions options, Tiles<KaldiJob> tiles) {
  const auto tile = tiles[blockIdx.x];
  const KaldiJob job = tile.job;
  const int columns = options.columns();
  const int64_t first = tile.index * kValuesPerTile;
  const int64_t end = min(first + kValuesPerTile, job.windows * columns);
  for (int64_t i = first + threadIdx.x; i < end; i += kThreads) {
    job.to[i] = feature(options, job, i / columns, static_cast<int>(i % columns));
  }
}

}  // namespace

void cut_windows_on_host(const KaldiOptions& options, const KaldiJob& job) {
  with_avx2([options, job] {
    if (options.dither != 0) {
      for (int64_t i = 0; i < job.frames; ++i) job.dithered[i] = dithered(options, job, i);
    }
    for (int64_t i = 0; i < job.windows; ++i) cut_window(options, job, i, LoneThread());
  });
}

void cut_windows_on_stream(const KaldiOptions& options, const std::vector<KaldiJob>& jobs,
                           Work& work) {
  if (options.dither != 0) {
    const auto frames = upload_tiles(
        jobs, work, [](const KaldiJob& job) { return div_up(job.frames, kValuesPerTile); });
    launch<add_dither>(frames.count, kThreads, work.stream(), options, frames);
  }
  const auto tiles = upload_tiles(
      jobs, work, [](const KaldiJob& job) { return div_up(job.windows, kWindowsPerTile); });
  launch<cut_windows>(tiles.count, kThreads, work.stream(), options, tiles);
}

void write_features_on_host(const KaldiOptions& options, const KaldiJob& job) {
  with_avx2([options, job] {
    const int columns = options.columns();
    for (int column = 0; column < columns; ++column) {
      float* __restrict to = job.to + column;
      for (int64_t i = 0; i < job.windows; ++i) to[i * columns] = feature(options, job, i, column);
    }
  });
}

void write_features_on_stream(const KaldiOptions& options, const std::vector<KaldiJob>& jobs,
                              Work& work) {
  const auto tiles = upload_tiles(jobs, work, [&](const KaldiJob& job) {
    return div_up(job.windows * options.columns(), kValuesPerTile);
  });
  launch<write_features>(tiles.count, kThreads, work.stream(), options, tiles);
}

}  // namespace feedline
