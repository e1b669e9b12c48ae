// Marks, and the smallest helpers, for code that the CPU and the GPU share.
#pragma once

#ifdef __CUDACC__
#define FDL_HOST_DEVICE __host__ __device__
#else
#define FDL_HOST_DEVICE
#endif

namespace feedline {

template <class T, class U>
FDL_HOST_DEVICE constexpr auto div_up(T value, U divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T, class U>
FDL_HOST_DEVICE constexpr auto round_up(T value, U multiple) {
  return div_up(value, multiple) * multiple;
}

}  // namespace feedline
