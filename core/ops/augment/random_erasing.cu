// A patch's noise is numbered by channel, row and column, so it does not depend on the layout, and
// all frames get the same.
#include "base/avx2.h"
#include "data/element.h"
#include "ops/augment/random_erasing.h"
#include "ops/common/tasks.cuh"
#include "ops/random/normal.h"

namespace feedline::erasing {
namespace {

FDL_HOST_DEVICE double noise_at(const Random& noise, int64_t index) {
  return draws::standard_normal(noise.bits_at(index));
}

// Writes `count` elements of one row of the patch, from column `x` on, in every frame.
FDL_HOST_DEVICE void store_run(const Patch& patch, DType dtype, int64_t row, int64_t x,
                               const double* values, int64_t count) {
  const ImageAxes& strides = patch.strides;
  const int64_t channel = patch.height.quotient(row);
  const int64_t y = row - channel * patch.height.value();
  const int64_t first = channel * strides.channels + y * strides.y + x * strides.x;
  visit_dtype(dtype, [&](auto zero) {
    using T = decltype(zero);
    T* out = reinterpret_cast<T*>(patch.corner) + first;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int64_t frame = 0; frame < patch.frames; ++frame, out += strides.frames) {
      for (int64_t k = 0; k < count; ++k) out[k * strides.x] = convert<T>(values[k]);
    }
  });
}

__global__ void __launch_bounds__(kTaskThreads)
    paint(const __grid_constant__ Tasks<Patch> tasks, DType dtype, const double* colours) {
  const Patch& patch = tasks.mine();
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
#pragma unroll 1
  for (int64_t index = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x;
       index < patch.elements_per_frame(); index += step) {
    const int64_t row = patch.width.quotient(index);
    const double value = patch.first_colour < 0
                             ? noise_at(patch.noise, index)
                             : colours[patch.first_colour + patch.height.quotient(row)];
    store_run(patch, dtype, row, index - row * patch.width.value(), &value, 1);
  }
}

}  // namespace

void paint_on_host(const Patch& patch, DType dtype, const double* colours) {
  const int64_t width = patch.width.value();
  std::vector<double> values(width);
  for (int64_t row = 0; row < patch.channels.value() * patch.height.value(); ++row) {
    if (patch.first_colour < 0) {
      with_avx2([noise = patch.noise, first = row * width, width, out = values.data()] {
        for (int64_t x = 0; x < width; ++x) out[x] = noise_at(noise, first + x);
      });
    } else {
      std::ranges::fill(values, colours[patch.first_colour + patch.height.quotient(row)]);
    }
    store_run(patch, dtype, row, 0, values.data(), width);
  }
}

void paint_on_stream(const std::vector<Patch>& patches, DType dtype, const double* colours,
                     Work& work) {
  const auto tiles_of = [](const Patch& patch) {
    return div_up(patch.elements_per_frame(), 4 * kTaskThreads);
  };
  launch_tasks<paint>(patches, tiles_of, work, dtype, colours);
}

}  // namespace feedline::erasing
