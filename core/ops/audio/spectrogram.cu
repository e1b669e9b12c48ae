#include <algorithm>
#include <bit>

#include "ops/audio/spectrogram.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace {

#include "ops/audio/fft_steps.h"

constexpr int kThreads = 256;
constexpr int kSharedValues = 4096;

// A block transforms several windows side by side, with the window as the fastest axis of its
// workspace. With this many, no order of access has a bank conflict.
constexpr int kMostWindowsPerTile = 16;

// Transforms too large for shared memory take turns at this many values of global memory.
constexpr int kScratchValues = 1 << 24;

// One of the threads that share a window.
struct ThreadTeam {
  using Value = float;

  const Stft& stft;
  SpectrogramJob job;
  int channel;
  int64_t window;  // May be past the last, in which case nothing is read or written.
  Complex<float>* values;
  int side_by_side;
  int first;
  int stride;

  __device__ Complex<float>& operator[](int i) const { return values[i * side_by_side]; }
  __device__ void sync() const { __syncthreads(); }

  __device__ float real(int i) const {
    if (i >= stft.window_length || window >= job.windows) return 0;
    return job.sample(stft, channel, stft.start_of(window) + i) * stft.window[i];
  }

  __device__ void put(int bin, float power) const {
    if (window >= job.windows) return;
    *job.result(stft, channel, window, bin) = stft.magnitude ? sqrtf(power) : power;
  }
};

template <bool kInShared>
__global__ void __launch_bounds__(kThreads)
    transform_windows(const __grid_constant__ Stft stft, Tiles<SpectrogramJob> tiles,
                      int side_by_side, Complex<float>* scratch) {
  __shared__ Complex<float> shared[kInShared ? kSharedValues : 1];
  Complex<float>* values = kInShared ? shared : scratch + blockIdx.x * stft.fft.size;
  const int slot = static_cast<int>(threadIdx.x) % side_by_side;
  for (int64_t index = blockIdx.x; index < tiles.count; index += gridDim.x) {
    const auto tile = tiles[index];
    ThreadTeam team = {.stft = stft,
                       .job = tile.job,
                       .channel = static_cast<int>(tile.index % tile.job.channels),
                       .window = tile.index / tile.job.channels * side_by_side + slot,
                       .values = values + slot,
                       .side_by_side = side_by_side,
                       .first = static_cast<int>(threadIdx.x) / side_by_side,
                       .stride = kThreads / side_by_side};
    power_spectrum(stft.fft, team);
  }
}

}  // namespace

void spectrograms_on_stream(const Stft& stft, const std::vector<SpectrogramJob>& jobs, Work& work) {
  const int size = stft.fft.size;
  const int side_by_side =
      std::clamp<int>(std::bit_floor<unsigned>(kSharedValues / size), 1, kMostWindowsPerTile);
  const auto tiles = upload_tiles(jobs, work, [&](const SpectrogramJob& job) {
    return div_up(job.windows, side_by_side) * job.channels;
  });
  if (size <= kSharedValues) {
    launch<transform_windows<true>>(tiles.count, kThreads, work.stream(), stft, tiles, side_by_side,
                                    nullptr);
  } else {
    const int64_t blocks = std::min<int64_t>(tiles.count, kScratchValues / size);
    launch<transform_windows<false>>(blocks, kThreads, work.stream(), stft, tiles, side_by_side,
                                     work.scratch<Complex<float>>(blocks * size));
  }
}

}  // namespace feedline
