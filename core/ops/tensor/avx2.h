// Loops that need more than SSE2 to vectorize.
#pragma once

namespace feedline::tensor {
namespace detail {

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Loop& loop) {
  loop();
}

}  // namespace detail

// Compiles the loop twice, and runs the form that suits this processor.
template <class Loop>
void with_avx2(const Loop& loop) {
  __builtin_cpu_supports("avx2") ? detail::run_with_avx2(loop) : loop();
}

}  // namespace feedline::tensor
