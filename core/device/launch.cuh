// Launching kernels.
#pragma once

#include <array>
#include <tuple>

#include "device/gpu.h"

namespace feedline {
namespace detail {

// Initialized when the library loads, for each kernel that is launched anywhere.
template <auto Kernel>
inline const bool kRegistered = register_kernel(reinterpret_cast<const void*>(Kernel));

template <class... Params, class... Args>
void launch(void (*kernel)(Params...), dim3 grid, dim3 block, cudaStream_t stream, Args... args) {
  std::tuple<Params...> params(args...);
  auto pointers = std::apply(
      [](Params&... each) {
        return std::array<void*, sizeof...(Params)>{static_cast<void*>(&each)...};
      },
      params);
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, pointers.data(), 0,
                         stream),
        "launch a kernel");
}

}  // namespace detail

// An empty grid does nothing. Kernels launched any other way would not be loaded in advance.
template <auto Kernel, class... Args>
void launch(dim3 grid, dim3 block, cudaStream_t stream, Args... args) {
  if (detail::kRegistered<Kernel> && grid.x != 0 && grid.y != 0 && grid.z != 0) {
    detail::launch(Kernel, grid, block, stream, args...);
  }
}

}  // namespace feedline
