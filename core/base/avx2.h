// Loops that need more than SSE2 to vectorize.
#pragma once

namespace feedline {
namespace avx2_detail {

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(const Loop& loop) {
  loop();
}

}  // namespace avx2_detail

// Highway's answer, so that one switch narrows all vectorized code.
bool has_avx2();

// Compiles the loop twice, and runs the form that suits this processor. The results are the same
// either way, as no multiplication is fused with an addition.
template <class Loop>
void with_avx2(const Loop& loop) {
  has_avx2() ? avx2_detail::run_with_avx2(loop) : loop();
}

}  // namespace feedline
