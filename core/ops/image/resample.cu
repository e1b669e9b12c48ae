#include "device/launch.cuh"
#include "ops/common/bands.cuh"
#include "ops/image/resample.h"
#include "ops/image/tables.cuh"
#include "ops/image/tiles.h"

namespace feedline {
namespace {

constexpr int kWarpSize = 32;
constexpr int kWarps = kBandThreads / kWarpSize;

template <class Weight>
struct Job {
  Pass pass;
  Bands bands;
  DeviceTable<Weight> tables[1];
};

// A thread makes `kItems` elements at once that share their weights.
struct Bytes {
  using Weight = int32_t;
  static constexpr int kItems = 7;  // Times the warp size, it divides the usual 224.
  static constexpr Weight kStart = kHalfLevel;

  __device__ int32_t load(const std::byte* in, int64_t at) const {
    return __ldg(reinterpret_cast<const uint8_t*>(in) + at);
  }
  __device__ void store(std::byte* out, int64_t at, int32_t sum) const {
    reinterpret_cast<uint8_t*>(out)[at] = byte_from_sum(sum);
  }
};

// The other types are rare, and share one kernel.
struct Doubles {
  using Weight = double;
  static constexpr int kItems = 1;
  static constexpr Weight kStart = 0;

  DType from;
  DType to;

  __device__ double load(const std::byte* in, int64_t at) const {
    return load_as<double>(from, in, at);
  }
  __device__ void store(std::byte* out, int64_t at, double sum) const {
    visit_dtype(to, [&](auto zero) {
      reinterpret_cast<decltype(zero)*>(out)[at] = element_from_sum<decltype(zero)>(sum);
    });
  }
};

// Elements at equal distances.
struct Spread {
  int64_t first;
  int64_t step;
};

// A block's work on one job. Bound by instruction issue and the latency of loads, as pixels come
// byte by byte at any alignment. A warp's lanes lie along a row; a thread's items lie along the
// axis that is not being resized, so a weight is loaded once for all of them. The last items of an
// axis overlap those before and write the same values again, which spares the inner loop any test
// of bounds.
template <class Math>
struct Resampler {
  using Weight = Math::Weight;

  Math math;
  const Job<Weight>& job;

  template <int Items>
  __device__ void weigh(int32_t pixel, int64_t tap_step, Spread in, Spread out) const {
    const Taps own = job.tables[0].taps_of(pixel);
    const Weight* weight = job.tables[0].weights_of(pixel);
    Weight sums[Items];
    for (Weight& sum : sums) sum = Math::kStart;
    in.first += own.first * tap_step;
#pragma unroll 2
    for (int32_t k = 0; k < own.count; ++k, ++weight, in.first += tap_step) {
#pragma unroll
      for (int i = 0; i < Items; ++i) {
        sums[i] += math.load(job.pass.in, in.first + i * in.step) * __ldg(weight);
      }
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) math.store(job.pass.out, out.first + i * out.step, sums[i]);
  }

  // `Items` rows, from `y` on.
  template <int Items>
  __device__ void resize_rows(int64_t plane, int32_t y) const {
    const Pass& pass = job.pass;
    const int64_t in = plane * pass.in_strides.plane + y * pass.in_strides.row;
    const int64_t out = plane * pass.out_strides.plane + y * pass.out_strides.row;
    const auto channels = static_cast<uint32_t>(pass.channels);
    for (uint32_t x = threadIdx.x; x < pass.row_elements(); x += kBandThreads) {
      weigh<Items>(x / channels, channels, {in + x % channels, pass.in_strides.row},
                   {out + x, pass.out_strides.row});
    }
  }

  // Row `y`, by one warp.
  template <int Items>
  __device__ void resize_columns(int64_t plane, int32_t y) const {
    const Pass& pass = job.pass;
    const int64_t in = plane * pass.in_strides.plane;
    const int64_t out = plane * pass.out_strides.plane + y * pass.out_strides.row;
    const int32_t width = pass.row_elements();
    for (int32_t at = threadIdx.x % kWarpSize; at < width; at += Items * kWarpSize) {
      // Moved back by whole warps' widths, so that the lane keeps to its own elements.
      const int32_t x = at - max(Items - div_up(width - at, kWarpSize), 0) * kWarpSize;
      weigh<Items>(y, pass.in_strides.row, {in + x, kWarpSize}, {out + x, kWarpSize});
    }
  }

  __device__ void operator()(int64_t plane, int32_t top) const {
    constexpr int kItems = Math::kItems;
    const Pass& pass = job.pass;
    if (pass.vertical) {
      const int32_t bottom = min(top + job.bands.height, pass.rows);
      for (int32_t y = top + threadIdx.x / kWarpSize; y < bottom; y += kWarps) {
        if (kItems > 1 && pass.row_elements() >= kItems * kWarpSize) {
          resize_columns<kItems>(plane, y);
        } else {
          resize_columns<1>(plane, y);
        }
      }
    } else if (kItems > 1 && job.bands.height == kItems) {
      resize_rows<kItems>(plane, min(top, pass.rows - kItems));
    } else {
      resize_rows<1>(plane, top);
    }
  }
};

template <class Math>
Bands bands_of(const Pass& pass) {
  // Several rows for each warp make the vertical pass over twice as fast as one does.
  if (pass.vertical) return {pass.planes, pass.rows, 4 * kWarps};
  return {pass.planes, pass.rows, pass.rows >= Math::kItems ? Math::kItems : 1};
}

template <class Math>
__global__ void __launch_bounds__(kBandThreads, kLeastBandBlocks)
    resample(Math math, const Job<typename Math::Weight>* jobs) {
  const auto job = jobs[blockIdx.y];
  for_each_band(job.bands, Resampler<Math>{math, job});
}

template <class Math>
void run_passes(const std::vector<Passes>& samples, Math first, Math second, DType to, Work& work) {
  using Weight = Math::Weight;
  const size_t count = samples.size();
  int64_t between_elements = 0;
  for (const Passes& passes : samples) between_elements += passes[0].elements();
  if (between_elements == 0) return;
  std::byte* between = work.scratch<std::byte>(between_elements * size_of(to));

  std::vector<Job<Weight>> jobs(2 * count);  // All the first passes, then all the second.
  std::array<int64_t, 2> most_bands = {};
  for (size_t i = 0; i < count; ++i) {
    Passes passes = samples[i];
    passes[1].in = passes[0].out = between;
    between += passes[0].elements() * size_of(to);
    for (size_t order = 0; order < 2; ++order) {
      const Pass& pass = passes[order];
      const Bands bands = bands_of<Math>(pass);
      jobs[order * count + i] = {pass, bands, {{pass.map}}};
      most_bands[order] = std::max(most_bands[order], bands.count());
    }
  }

  const Job<Weight>* uploaded = upload_with_tables(jobs, work);
  launch<resample<Math>>(grid_for_bands(most_bands[0], count), kBandThreads, work.stream(), first,
                         uploaded);
  launch<resample<Math>>(grid_for_bands(most_bands[1], count), kBandThreads, work.stream(), second,
                         uploaded + count);
}

}  // namespace

void resample_on_stream(const std::vector<Passes>& samples, DType from, DType to, Work& work) {
  if (suit_tiles(samples, from, to)) return resize_in_tiles(samples, work);
  Work brief = work.nested();  // The half-resized images need not last the whole iteration.
  if (is_fixed_point(from, to)) {
    run_passes(samples, Bytes(), Bytes(), to, brief);
  } else {
    run_passes(samples, Doubles{from, to}, Doubles{to, to}, to, brief);
  }
}

}  // namespace feedline
