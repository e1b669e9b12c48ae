// The C++ type behind each DType, and conversion between them, for the CPU and the GPU alike.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "data/dtype.h"

namespace feedline {

using float16 = __half;
using bfloat16 = __nv_bfloat16;

// Calls `visitor(T{})` with the dtype's element type T.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Visitor>
FDL_HOST_DEVICE decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return visitor(bool{});
    case DType::kUint8: return visitor(uint8_t{});
    case DType::kUint16: return visitor(uint16_t{});
    case DType::kUint32: return visitor(uint32_t{});
    case DType::kUint64: return visitor(uint64_t{});
    case DType::kInt8: return visitor(int8_t{});
    case DType::kInt16: return visitor(int16_t{});
    case DType::kInt32: return visitor(int32_t{});
    case DType::kInt64: return visitor(int64_t{});
    case DType::kFloat16: return visitor(float16{});
    case DType::kBfloat16: return visitor(bfloat16{});
    case DType::kFloat32: return visitor(float{});
    default: return visitor(double{});
  }
  // clang-format on
}

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;

// To an integer type: rounds to the nearest, ties to even, and saturates; NaN becomes 0.
// To a floating type: as IEEE 754 does. To bool: whether it is not zero.
template <class To, class From>
FDL_HOST_DEVICE To convert(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (kIsHalf<To>) {
    // One rounding only: go through float just for the types that it holds exactly.
    using Exact =
        std::conditional_t<sizeof(From) <= 2 || std::is_same_v<From, float>, float, double>;
    return To(static_cast<Exact>(value));
  } else if constexpr (std::is_floating_point_v<To> || std::is_same_v<From, bool>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    const From rounded = std::rint(value);
    if (rounded >= static_cast<From>(Limits::max())) return Limits::max();
    if (rounded <= static_cast<From>(Limits::min())) return Limits::min();
    return rounded == rounded ? static_cast<To>(rounded) : To{0};
  } else {
    if constexpr (std::is_signed_v<From>) {
      if (value < 0) {
        return value < static_cast<int64_t>(Limits::min()) ? Limits::min() : static_cast<To>(value);
      }
    }
    const bool too_large = static_cast<uint64_t>(value) > static_cast<uint64_t>(Limits::max());
    return too_large ? Limits::max() : static_cast<To>(value);
  }
}

// Element `index` of an array whose type is known only at run time.
template <class To>
FDL_HOST_DEVICE To load_as(DType dtype, const void* data, int64_t index) {
  return visit_dtype(dtype, [&](auto zero) {
    return convert<To>(static_cast<const decltype(zero)*>(data)[index]);
  });
}

// The bits of `value` as an element of that type.
template <class From>
FDL_HOST_DEVICE uint64_t bits_as(DType dtype, From value) {
  return visit_dtype(dtype, [&](auto zero) {
    const auto element = convert<decltype(zero)>(value);
    uint64_t bits = 0;
    memcpy(&bits, &element, sizeof element);
    return bits;
  });
}

}  // namespace feedline
