// Bound by memory. Each thread keeps 32 bytes of an operand in flight, and pays for choosing the
// types and the function once for all of them.
#include "ops/common/tasks.cuh"
#include "ops/math/evaluate.h"

namespace feedline::math {
namespace {

template <class T>
constexpr int kPerThread = 32 / sizeof(T);
template <class T>
constexpr int kTile = kPerThread<T> * kTaskThreads;

template <class T>
using Values = T[kPerThread<T>];

template <class T, class IndexOf>
__device__ void load(DType dtype, const void* data, const IndexOf& index_of, Values<T>& values) {
  visit_dtype(dtype, [&](auto zero) {
    using Element = decltype(zero);
    if constexpr (kReads<T, Element>) {
#pragma unroll
      for (int k = 0; k < kPerThread<T>; ++k) {
        values[k] = as<T>(static_cast<const Element*>(data)[index_of(k)]);
      }
    }
  });
}

// Threads past the end of the tile read its last element.
template <class T>
__device__ void widen(DType dtype, const Term& term, int64_t begin, int count, Values<T>& values) {
  const auto place = [&](int k) { return min(int(threadIdx.x) + k * kTaskThreads, count - 1); };
  if (term.dense) {
    load<T>(dtype, term.data, [&](int k) { return begin + place(k); }, values);
  } else if (term.data == nullptr) {
    load<T>(dtype, &term.bits, [](int) { return 0; }, values);
  } else {
    int64_t sources[kPerThread<T>];
#pragma unroll
    for (int k = 0; k < kPerThread<T>; ++k) sources[k] = term.broadcast.source_of(begin + place(k));
    load<T>(dtype, term.data, [&](int k) { return sources[k]; }, values);
  }
}

// Out of line, so that there is one copy of each function and not one for each element.
template <class T>
__device__ __noinline__ T apply_costly(Function function, T a, T b) {
  T result = 0;
  visit_costly<T>(function, [&](auto f) { result = f(a, b, b); });
  return result;
}

template <class T>
__device__ void apply(Function function, Values<T>& a, const Values<T>& b, const Values<T>& c) {
  const auto loop = [&](auto f) {
#pragma unroll
    for (int k = 0; k < kPerThread<T>; ++k) a[k] = f(a[k], b[k], c[k]);
  };
  if (is_cheap(function)) return visit_cheap<T>(function, loop);
  if constexpr (std::is_same_v<T, float>) {
    if (function == Function::kExp) return loop([](T x, T, T) { return std::exp(x); });
    if (function == Function::kLog) return loop([](T x, T, T) { return std::log(x); });
  }
  loop([&](T x, T y, T) { return apply_costly(function, x, y); });
}

template <class T>
__global__ void __launch_bounds__(kTaskThreads, 4)
    evaluate(const __grid_constant__ Tasks<Stretch> tasks,
             const __grid_constant__ Formula formula) {
  const Stretch& stretch = tasks.mine();
  const int64_t step = int64_t{gridDim.x} * kTile<T>;
  for (int64_t begin = int64_t{blockIdx.x} * kTile<T>; begin < stretch.count; begin += step) {
    const int count = min(stretch.count - begin, int64_t{kTile<T>});
    Values<T> values[kMostOperands] = {};
    // The operands are pushed, last first: registers cannot be indexed, and unrolling this loop
    // would triple the code.
#pragma unroll 1
    for (int operand = formula.num_operands - 1; operand >= 0; --operand) {
      for (int k = 0; k < kPerThread<T>; ++k) {
        values[2][k] = values[1][k];
        values[1][k] = values[0][k];
      }
      widen<T>(formula.dtypes[operand], stretch.terms[operand], begin, count, values[0]);
    }
    apply<T>(formula.function, values[0], values[1], values[2]);
    visit_dtype(formula.result, [&](auto zero) {
      using Element = decltype(zero);
      if constexpr (kWrites<T, Element>) {
        Element* out = static_cast<Element*>(stretch.out) + begin + threadIdx.x;
#pragma unroll
        for (int k = 0; k < kPerThread<T>; ++k) {
          if (int(threadIdx.x) + k * kTaskThreads < count)
            out[k * kTaskThreads] = as<Element>(values[0][k]);
        }
      }
    });
  }
}

}  // namespace

void evaluate_on_stream(const Formula& formula, const std::vector<Stretch>& stretches, Work& work) {
  visit_working(formula.working, [&](auto zero) {
    using T = decltype(zero);
    const auto tiles_of = [](const Stretch& stretch) { return div_up(stretch.count, kTile<T>); };
    launch_tasks<evaluate<T>>(stretches, tiles_of, work, formula);
  });
}

}  // namespace feedline::math
