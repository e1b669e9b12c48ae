// Runs an operator as a few steps for each plane, on either device.
//
// A step is a struct with `rows`, `columns` and an `operator()(row, column) const` that computes
// one cell, such as a pixel. It may have a faster `on_host()` for all its cells, which takes the
// flag that cancels it if its arguments can make it slow. If its threads work together on the GPU,
// it has `blocks()` and `on_block(index)` instead of cells.
#pragma once

#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "op/run_context.h"
#include "ops/common/tiles.cuh"
#include "ops/filters/planes.h"

namespace feedline::filters {

constexpr int kStepThreads = 256;

// The step is passed by value, so that the compiler knows that no store changes it.
template <class Step>
[[gnu::flatten]] void for_each_cell(const Step step) {
  for (int32_t row = 0; row < step.rows; ++row) {
    for (int32_t column = 0; column < step.columns; ++column) step(row, column);
  }
}

namespace steps_detail {

// A thread takes eight cells of a tile, to pay for finding its step.
constexpr int kTileRows = 32;
constexpr int kTileColumns = 64;
constexpr int kWarp = 32;

template <class Step>
concept HasBlocks = requires(const Step& step) { step.blocks(); };

template <class Step>
concept HasHostCode = requires(const Step& step) { step.on_host(); };

template <class Step>
concept HasSlowHostCode = requires(const Step& step, CancelFlag& flag) { step.on_host(flag); };

template <class Step>
int64_t blocks_of(const Step& step) {
  if constexpr (HasBlocks<Step>) {
    return step.blocks();
  } else {
    return int64_t{div_up(step.rows, kTileRows)} * div_up(step.columns, kTileColumns);
  }
}

template <class Step>
__global__ void __launch_bounds__(kStepThreads) run_step(Tiles<Step> tiles) {
  const auto tile = tiles[blockIdx.x];
  const Step step = tile.job;
  const auto index = static_cast<int32_t>(tile.index);
  if constexpr (HasBlocks<Step>) {
    step.on_block(index);
  } else {
    const int32_t across = div_up(step.columns, kTileColumns);
    const int32_t top = index / across * kTileRows;
    const int32_t left = index % across * kTileColumns;
    const int32_t bottom = min(top + kTileRows, step.rows);
    const int32_t right = min(left + kTileColumns, step.columns);
#pragma unroll 1
    for (int32_t row = top + threadIdx.x / kWarp; row < bottom; row += kStepThreads / kWarp) {
#pragma unroll 1
      for (int32_t column = left + threadIdx.x % kWarp; column < right; column += kWarp) {
        step(row, column);
      }
    }
  }
}

template <class Step>
void launch_steps(const std::vector<Step>& steps, Work& work) {
  if (steps.empty()) return;
  const Tiles<Step> tiles = upload_tiles(steps, work, blocks_of<Step>);
  launch<run_step<Step>>(tiles.count, kStepThreads, work.stream(), tiles);
}

}  // namespace steps_detail

// The CPU runs each step as it is added. For the GPU they are collected: the first steps of all
// planes make one launch, the second steps the next, and so on.
template <class... Kinds>
class Steps {
 public:
  explicit Steps(const RunContext& ctx)
      : work_(ctx.on_gpu() ? &ctx.work() : nullptr), cancelled_(ctx.work().cancelled()) {}

  // Uninitialized memory for this plane's steps, aligned to 16 bytes.
  template <class T>
  T* scratch(int64_t count) {
    const int64_t bytes = round_up(count * static_cast<int64_t>(sizeof(T)), 16);
    if (work_ == nullptr) {
      on_host_.push_back(std::make_unique_for_overwrite<std::byte[]>(bytes));
      return reinterpret_cast<T*>(on_host_.back().get());
    }
    if (bytes > left_) {  // Allocations grow, so that many planes need few.
      left_ = std::max(bytes, allocated_ / 2);
      allocated_ += left_;
      next_ = work_->scratch<std::byte>(left_);
    }
    left_ -= bytes;
    return reinterpret_cast<T*>(std::exchange(next_, next_ + bytes));
  }

  template <class Step>
  void add(const Step& step) {
    if (work_ != nullptr) {
      if (round_ == rounds_.size()) rounds_.emplace_back();
      std::get<std::vector<Step>>(rounds_[round_++]).push_back(step);
    } else if constexpr (steps_detail::HasSlowHostCode<Step>) {
      const CancelFlag never = false;
      step.on_host(cancelled_ != nullptr ? *cancelled_ : never);
    } else if constexpr (steps_detail::HasHostCode<Step>) {
      step.on_host();
    } else {
      for_each_cell(step);
    }
  }

  void start_plane() {
    round_ = 0;
    on_host_.clear();
  }

  void launch_all() const {
    for (const auto& round : rounds_) {
      (steps_detail::launch_steps(std::get<std::vector<Kinds>>(round), *work_), ...);
    }
  }

 private:
  Work* work_;  // Null on the CPU.
  const CancelFlag* cancelled_;
  std::vector<std::tuple<std::vector<Kinds>...>> rounds_;
  size_t round_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> on_host_;
  std::byte* next_ = nullptr;
  int64_t left_ = 0;
  int64_t allocated_ = 0;
};

// One plane of an input and of its output.
struct Plane {
  int64_t sample;
  int64_t index;
  Planes from;
  Planes to;
  const std::byte* in;
  std::byte* out;
};

// Calls `plan(plane, steps)` for each plane of the output that is not empty, perhaps from several
// threads. Whatever can refuse a sample must have done so before.
template <class... Kinds, class Plan>
void run_steps(RunContext& ctx, const SpatialAxes& axes, const Batch& input, const Batch& output,
               const Plan& plan) {
  const auto plan_sample = [&](int64_t i, Steps<Kinds...>& steps) {
    if (output.elements(i) == 0) return;
    const Planes from = axes.planes_of(input.shape(i));
    const Planes to = axes.planes_of(output.shape(i));
    for (int64_t k = 0; k < to.count; ++k) {
      steps.start_plane();
      plan(Plane{i, k, from, to, input.data(i) + input.bytes(i) / to.count * k,
                 output.data(i) + output.bytes(i) / to.count * k},
           steps);
    }
  };
  if (ctx.on_gpu()) {
    Steps<Kinds...> steps(ctx);
    ctx.for_each_sample([&](int64_t i) { plan_sample(i, steps); });
    return steps.launch_all();
  }
  constexpr int kCostOfByte = 16;
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        Steps<Kinds...> steps(ctx);
        plan_sample(i, steps);
      },
      [&](int64_t i) { return kCostOfByte * output.bytes(i); });
}

}  // namespace feedline::filters
