#include "device/launch.cuh"
#include "ops/augment/recolor.h"

namespace feedline {
namespace {

constexpr int kThreads = 128;
constexpr int64_t kMostBlocksPerSample = 2048;

// The pixels of a thread. Their bytes fill whole words of the widest load.
constexpr int kGroup = sizeof(uint4);

__device__ int64_t first_item() { return blockIdx.x * kThreads + threadIdx.x; }
__device__ int64_t item_step() { return gridDim.x * kThreads; }

// The first pixel that starts a word of both input and output. There usually is one; without
// it, all pixels go singly.
template <int In, int Out>
__device__ int64_t first_aligned_pixel(const Recolor& sample) {
  constexpr unsigned kInverseOfIn = In == 1 ? 1 : 11;  // Modulo kGroup.
  const unsigned pixel = (0 - reinterpret_cast<uintptr_t>(sample.in)) * kInverseOfIn % kGroup;
  const bool aligned = (reinterpret_cast<uintptr_t>(sample.out) + pixel * Out) % kGroup == 0;
  return aligned && pixel < sample.pixels ? pixel : sample.pixels;
}

// Bound by memory, which loads and stores of single bytes could not keep busy.
template <int In, int Out>
__global__ void __launch_bounds__(kThreads) recolor_bytes(const Recolor* samples) {
  const Recolor sample = samples[blockIdx.y];
  const int64_t head = first_aligned_pixel<In, Out>(sample);
  const int64_t groups = (sample.pixels - head) / kGroup;
  for (int64_t group = first_item(); group < groups; group += item_step()) {
    const int64_t first = head + group * kGroup;
    uint4 in[In];
    uint4 out[Out];
    for (int k = 0; k < In; ++k) in[k] = reinterpret_cast<const uint4*>(sample.in + first * In)[k];
#pragma unroll
    for (int pixel = 0; pixel < kGroup; ++pixel) {
      sample.map_bytes<In, Out>(reinterpret_cast<const std::byte*>(in),
                                reinterpret_cast<std::byte*>(out), pixel);
    }
    for (int k = 0; k < Out; ++k) reinterpret_cast<uint4*>(sample.out + first * Out)[k] = out[k];
  }
#pragma unroll 1
  for (int64_t k = first_item(); k < sample.pixels - groups * kGroup; k += item_step()) {
    sample.map_bytes<In, Out>(sample.in, sample.out, k < head ? k : k + groups * kGroup);
  }
}

template <class From, class To>
__global__ void __launch_bounds__(kThreads)
    recolor(const Recolor* samples, ChannelCounts counts, From from, To to) {
  const Recolor sample = samples[blockIdx.y];
  for (int64_t frame = 0; frame < sample.frames; ++frame) {
#pragma unroll 1
    for (int64_t pixel = first_item(); pixel < sample.pixels; pixel += item_step()) {
      sample.map_pixel(counts, from, to, frame, pixel);
    }
  }
}

}  // namespace

void recolor_on_stream(const std::vector<Recolor>& samples, const RecolorFormat& format,
                       Work& work) {
  int64_t most_pixels = 0;
  for (const Recolor& sample : samples) most_pixels = std::max(most_pixels, sample.pixels);
  if (most_pixels == 0) return;
  // Single elements are so little work that a thread takes several groups of them.
  const int per_thread = kGroup * (format.counts.in + format.counts.out == 2 ? 4 : 1);
  const dim3 grid(std::min(div_up(most_pixels, kThreads * per_thread), kMostBlocksPerSample),
                  samples.size());
  const Recolor* device_samples = work.upload(samples);
  if (format.is_interleaved_bytes()) {
    visit_counts(format.counts, [&]<int In, int Out>() {
      launch<recolor_bytes<In, Out>>(grid, kThreads, work.stream(), device_samples);
    });
  } else {
    visit_types(format.types, [&](auto from, auto to) {
      launch<recolor<decltype(from), decltype(to)>>(grid, kThreads, work.stream(), device_samples,
                                                    format.counts, from, to);
    });
  }
}

}  // namespace feedline
