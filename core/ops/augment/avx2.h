// Running host loops in their AVX2 form on the CPUs that have it.
#pragma once

namespace feedline {

template <class Code>
[[gnu::target("avx2"), gnu::flatten]] void run_as_avx2(const Code& code) {
  code();
}

// The results are the same either way, as no multiplication is fused with an addition.
template <class Code>
void run_vectorized(const Code& code) {
  __builtin_cpu_supports("avx2") ? run_as_avx2(code) : code();
}

}  // namespace feedline
