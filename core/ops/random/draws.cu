#include "data/element.h"
#include "ops/common/tasks.cuh"
#include "ops/random/draws.h"

namespace feedline::draws {
namespace {

// Bound by the generator's arithmetic.
__global__ void draw(const __grid_constant__ Tasks<Draws> tasks, DType dtype, const double* table) {
  const Draws draws = tasks.mine();
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
#pragma unroll 1
  for (int64_t i = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x; i < draws.count; i += step) {
    const double value = draws.at(i, table);
    visit_dtype(dtype, [&](auto zero) {
      static_cast<decltype(zero)*>(draws.out)[i] = convert<decltype(zero)>(value);
    });
  }
}

}  // namespace

void draw_on_stream(const std::vector<Draws>& samples, DType dtype,
                    const std::vector<double>& table, Work& work) {
  const auto tiles_of = [](const Draws& draws) { return div_up(draws.count, 8 * kTaskThreads); };
  const double* entries = table.empty() ? nullptr : work.upload(table);
  launch_tasks<draw>(samples, tiles_of, work, dtype, entries);
}

}  // namespace feedline::draws
