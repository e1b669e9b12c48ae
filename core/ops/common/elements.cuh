// The element loops, with which a simple operator is one .cu file for both devices.
//
// The operator gives each sample a function: a struct that holds the sample's parameters and has
// one `FDL_HOST_DEVICE operator() const`. The loops call it in vectorized code on the CPU, and in
// one launch for the batch on the GPU. Its results are converted to the output's type as by `cast`.
// A function that takes much longer than moving its element says so in `static constexpr int
// kCost`, the bytes that could be touched in that time.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>
#include <vector>

#include "base/avx2.h"
#include "data/element.h"
#include "op/run_context.h"
#include "ops/common/convert.h"
#include "ops/common/tiles.cuh"

namespace feedline {
namespace elements_detail {

constexpr int kThreads = 256;

// The CPU converts this many elements at a time, in the first-level cache.
constexpr int64_t kPiece = 1024;

template <class Function, class Result, class Argument>
FDL_HOST_DEVICE Argument argument_of(Result (Function::*)(Argument) const);

template <class Function>
using ArgumentOf = decltype(argument_of(&Function::operator()));

template <class Function>
using ResultOf = std::invoke_result_t<const Function&, ArgumentOf<Function>>;

// One sample that is not empty.
template <class Function>
struct Job {
  Function function;
  const std::byte* in;
  std::byte* out;
  int64_t count;
};

// The same as `convert`. For bytes it needs no branch or conversion: the addition rounds to an
// integer and leaves that in the low bits.
template <class To, class From>
FDL_HOST_DEVICE To narrowed(From value) {
  if constexpr (std::is_same_v<To, uint8_t> && std::is_same_v<From, float>) {
    const float positive = value > 0 ? value : 0;
    return static_cast<uint8_t>(std::min(std::bit_cast<int32_t>(positive + 0x1.8p23F), 0x4B4000FF));
  } else {
    return convert<To>(value);
  }
}

template <class To, class Function, class From>
FDL_HOST_DEVICE To mapped(const Function& function, From element) {
  return narrowed<To>(function(convert<ArgumentOf<Function>>(element)));
}

// The inner loops take everything by value, so that the compiler knows that no store changes it.
template <class Function, class From, class To>
void map_run(Function function, const From* __restrict in, int64_t count, To* __restrict out) {
  for (int64_t k = 0; k < count; ++k) out[k] = mapped<To>(function, in[k]);
}

template <class Function, class To>
void generate_run(Function function, int64_t first, int64_t count, To* __restrict out) {
  for (int64_t index = first; index < first + count; ++index) *out++ = function(index);
}

// `make(first, count, results)` computes a stretch of the sample.
template <class Function, class Make>
void write_in_pieces(const Job<Function>& job, DType to, const Make& make) {
  ResultOf<Function> results[kPiece];
  const DType natural = dtype_of<ResultOf<Function>>();
  for (int64_t first = 0; first < job.count; first += kPiece) {
    const int64_t count = std::min(kPiece, job.count - first);
    make(first, count, results);
    convert_elements(results, natural, count, job.out + first * size_of(to), to);
  }
}

// The elements that a GPU thread moves at once: 16 bytes of the wider type.
template <class From, class To>
constexpr int kGroupSize = 16 / std::max(sizeof(From), sizeof(To));

template <class T, int Size>
struct alignas(Size * sizeof(T)) Group {
  T elements[Size];
};

// Bound by memory, which loads and stores of single elements could not keep busy. The elements
// before a tile's first aligned group and after its last go singly, and so do all if the input is
// not aligned like the output.
template <class Function, class From, class To>
__global__ void __launch_bounds__(kThreads) map_groups(Tiles<Job<Function>> tiles, int tile_size) {
  constexpr int kSize = kGroupSize<From, To>;
  const auto tile = tiles[blockIdx.x];
  const Job<Function> job = tile.job;
  const int64_t first = tile.index * tile_size;
  const int count = min(job.count - first, int64_t{tile_size});
  const From* in = reinterpret_cast<const From*>(job.in) + first;
  To* out = reinterpret_cast<To*>(job.out) + first;
  int head = (0 - reinterpret_cast<uintptr_t>(out)) / sizeof(To) % kSize;
  if (head > count || reinterpret_cast<uintptr_t>(in + head) % sizeof(Group<From, kSize>) != 0) {
    head = count;
  }
  const int groups = (count - head) / kSize;
#pragma unroll 1
  for (int group = threadIdx.x; group < groups; group += kThreads) {
    const auto source = reinterpret_cast<const Group<From, kSize>*>(in + head)[group];
    Group<To, kSize> target;
#pragma unroll
    for (int k = 0; k < kSize; ++k)
      target.elements[k] = mapped<To>(job.function, source.elements[k]);
    reinterpret_cast<Group<To, kSize>*>(out + head)[group] = target;
  }
#pragma unroll 1
  for (int k = threadIdx.x; k < count - groups * kSize; k += kThreads) {
    const int at = k < head ? k : k + groups * kSize;
    out[at] = mapped<To>(job.function, in[at]);
  }
}

template <class Value>
__device__ void store_as(DType dtype, std::byte* data, int64_t index, Value value) {
  visit_dtype(dtype, [&](auto zero) {
    reinterpret_cast<decltype(zero)*>(data)[index] = convert<decltype(zero)>(value);
  });
}

// The rare pairs of types share one kernel.
template <class Function>
__global__ void __launch_bounds__(kThreads)
    map_any(Tiles<Job<Function>> tiles, int tile_size, DType from, DType to) {
  const auto tile = tiles[blockIdx.x];
  const Job<Function> job = tile.job;
  const int64_t end = min((tile.index + 1) * tile_size, job.count);
#pragma unroll 1
  for (int64_t i = tile.index * tile_size + threadIdx.x; i < end; i += kThreads) {
    store_as(to, job.out, i, job.function(load_as<ArgumentOf<Function>>(from, job.in, i)));
  }
}

template <class Function, bool Converts>
__global__ void __launch_bounds__(kThreads)
    generate(Tiles<Job<Function>> tiles, int tile_size, DType to) {
  const auto tile = tiles[blockIdx.x];
  const Job<Function> job = tile.job;
  const int64_t end = min((tile.index + 1) * tile_size, job.count);
  const int64_t first = tile.index * tile_size + threadIdx.x;
  if constexpr (Converts) {
#pragma unroll 1
    for (int64_t i = first; i < end; i += kThreads) store_as(to, job.out, i, job.function(i));
  } else {
    auto* out = reinterpret_cast<ResultOf<Function>*>(job.out);
    for (int64_t i = first; i < end; i += kThreads) out[i] = job.function(i);
  }
}

// A batch's jobs, and running them on either device.
template <class Function>
class Jobs {
 public:
  // `input` may be null.
  template <class FunctionOf>
  Jobs(RunContext& ctx, const Batch* input, const Batch& output, const FunctionOf& function_of)
      : ctx_(ctx), place_of_(ctx.size(), -1) {
    static_assert(std::is_trivially_copyable_v<Function>, "the function is copied to the GPU");
    jobs_.reserve(ctx.size());
    ctx.for_each_sample([&](int64_t i) {
      const Function function = function_of(i);
      if (output.elements(i) == 0) return;
      const std::byte* in = input != nullptr ? input->data(i) : nullptr;
      jobs_.push_back({function, in, output.data(i), output.elements(i)});
      place_of_[i] = std::ssize(jobs_) - 1;
      total_ += output.elements(i);
    });
    cost_ = size_of(output.dtype()) + size_of((input != nullptr ? *input : output).dtype());
    if constexpr (requires { Function::kCost; }) cost_ = Function::kCost;
  }

  template <class Task>
  void on_host(const Task& task) const {
    ctx_.for_each_sample_in_parallel(
        [&](int64_t i) { task(jobs_[place_of_[i]]); },
        [&](int64_t i) { return place_of_[i] < 0 ? 0 : cost_ * jobs_[place_of_[i]].count; });
  }

  // A thread takes `at_once` elements in each round. It goes several rounds, to pay for finding its
  // job, as far as that leaves enough blocks to fill the GPU.
  template <auto Kernel, class... Args>
  void on_stream(int at_once, Args... args) const {
    constexpr int64_t kEnoughBlocks = 4096;
    constexpr int64_t kMostRounds = 16;
    if (jobs_.empty()) return;
    const int round = at_once * kThreads;
    const int tile_size =
        round * std::clamp<int64_t>(total_ / round / kEnoughBlocks, 1, kMostRounds);
    const auto tiles = upload_tiles(
        jobs_, ctx_.work(), [&](const Job<Function>& job) { return div_up(job.count, tile_size); });
    launch<Kernel>(tiles.count, kThreads, ctx_.work().stream(), tiles, tile_size, args...);
  }

 private:
  RunContext& ctx_;
  std::vector<Job<Function>> jobs_;
  std::vector<int64_t> place_of_;  // Of each sample among the jobs, or -1.
  int64_t total_ = 0;              // Elements.
  int64_t cost_ = 0;               // Of one element.
};

template <class From, class To, class Function>
void map_common_types(RunContext& ctx, const Jobs<Function>& jobs) {
  if (ctx.on_gpu()) {
    return jobs.template on_stream<map_groups<Function, From, To>>(kGroupSize<From, To>);
  }
  jobs.on_host([](const Job<Function>& job) {
    with_avx2([&] {
      map_run(job.function, reinterpret_cast<const From*>(job.in), job.count,
              reinterpret_cast<To*>(job.out));
    });
  });
}

template <class Function>
void map_any_types(RunContext& ctx, const Jobs<Function>& jobs, DType from, DType to) {
  if (ctx.on_gpu()) return jobs.template on_stream<map_any<Function>>(1, from, to);
  jobs.on_host([&](const Job<Function>& job) {
    ArgumentOf<Function> arguments[kPiece];
    const DType natural = dtype_of<ArgumentOf<Function>>();
    write_in_pieces(job, to, [&](int64_t first, int64_t count, ResultOf<Function>* results) {
      convert_elements(job.in + first * size_of(from), from, count, arguments, natural);
      with_avx2([&] { map_run(job.function, arguments, count, results); });
    });
  });
}

template <class Function>
void generate_any_type(RunContext& ctx, const Jobs<Function>& jobs, DType to) {
  using Result = ResultOf<Function>;
  const bool converts = to != dtype_of<Result>();
  if (ctx.on_gpu() && converts) return jobs.template on_stream<generate<Function, true>>(1, to);
  if (ctx.on_gpu()) return jobs.template on_stream<generate<Function, false>>(1, to);
  jobs.on_host([&](const Job<Function>& job) {
    const auto make = [&](int64_t first, int64_t count, Result* results) {
      with_avx2([&] { generate_run(job.function, first, count, results); });
    };
    if (converts) return write_in_pieces(job, to, make);
    make(0, job.count, reinterpret_cast<Result*>(job.out));
  });
}

}  // namespace elements_detail

// Adds an output of type `to` with the first input's shapes and layout. Each of its elements is
// `function(the input's element)`, which is converted to the type that the function takes.
// `function_of(sample)` gives a sample's function, and is called as by `for_each_sample`.
template <class FunctionOf>
void map_elements(RunContext& ctx, DType to, const FunctionOf& function_of) {
  using namespace elements_detail;
  const Batch& input = ctx.input();
  const Jobs<decltype(function_of(0))> jobs(ctx, &input, add_output_like(ctx, input, to),
                                            function_of);
  const DType from = input.dtype();
  if (from == DType::kUint8 && to == DType::kUint8) {
    map_common_types<uint8_t, uint8_t>(ctx, jobs);
  } else if (from == DType::kUint8 && to == DType::kFloat32) {
    map_common_types<uint8_t, float>(ctx, jobs);
  } else if (from == DType::kFloat32 && to == DType::kFloat32) {
    map_common_types<float, float>(ctx, jobs);
  } else {
    map_any_types(ctx, jobs, from, to);
  }
}

// Sets each element of `output` to `function(its index in the sample)`. The function reads any
// inputs and tables through pointers that it holds. `function_of` is as for `map_elements`.
template <class FunctionOf>
void generate_elements(RunContext& ctx, const Batch& output, const FunctionOf& function_of) {
  using namespace elements_detail;
  const Jobs<decltype(function_of(0))> jobs(ctx, nullptr, output, function_of);
  generate_any_type(ctx, jobs, output.dtype());
}

}  // namespace feedline
