// What each arithmetic function does to one element, on the CPU and the GPU alike.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/host_device.h"

namespace feedline::math {

// clang-format off
enum class Function : uint8_t {
  // Cheap: a few instructions.
  kAdd, kSub, kMul, kDiv, kNeg, kAbs, kMin, kMax, kClamp, kSqrt, kRsqrt, kFloor, kCeil,
  kEq, kNe, kLt, kLe, kGt, kGe, kBitAnd, kBitOr, kBitXor, kBitNot, kBoolNot,
  // Costly.
  kFloorDiv, kMod, kPow, kShiftLeft, kShiftRight, kExp, kLog, kLog2, kLog10, kCbrt, kAtan2,
  kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh,
};
// clang-format on

FDL_HOST_DEVICE constexpr bool is_cheap(Function function) {
  return function < Function::kFloorDiv;
}

// Holds both uint64 and the signed types.
using Int128 = __int128_t;

template <class T>
constexpr bool kIsFloat = std::is_floating_point_v<T>;

// The type in which sums and products of T wrap around, where T itself could overflow.
template <class T>
using Wrapping = std::conditional_t<
    kIsFloat<T>, T,
    std::conditional_t<sizeof(T) == 4, uint32_t,
                       std::conditional_t<sizeof(T) == 8, uint64_t, __uint128_t>>>;

template <class T>
FDL_HOST_DEVICE T negated(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

// Both give NaN if either operand is NaN.
template <class T>
FDL_HOST_DEVICE T lesser(T a, T b) {
  return ((a < b) | (a != a)) ? a : b;
}
template <class T>
FDL_HOST_DEVICE T greater(T a, T b) {
  return ((a > b) | (a != a)) ? a : b;
}

template <class T>
struct Division {
  T quotient;   // Rounded down.
  T remainder;  // With the divisor's sign.
};

template <class T>
FDL_HOST_DEVICE Division<T> divided(T a, T b) {
  if constexpr (kIsFloat<T>) {
    // The remainder is exact, so the quotient follows from it; floor(a / b) can be one too large.
    const T rest = std::fmod(a, b);
    if (b == 0) return {a / b, rest};
    const bool overshot = rest != 0 && (rest < 0) != (b < 0);
    const T nearly = (a - rest) / b - (overshot ? 1 : 0);
    const T whole = std::floor(nearly) + (nearly - std::floor(nearly) > T(0.5) ? 1 : 0);
    return {nearly == 0 ? std::copysign(T(0), a / b) : whole,
            rest == 0 ? std::copysign(T(0), b) : rest + (overshot ? b : 0)};
  } else {
    if (b == 0) return {0, 0};
    if (b == -1) return {negated(a), 0};
    const T quotient = a / b;
    const T rest = a - quotient * b;
    if (rest != 0 && (rest < 0) != (b < 0)) return {quotient - 1, rest + b};
    return {quotient, rest};
  }
}

template <class T>
FDL_HOST_DEVICE T power(T base, T exponent) {
  if constexpr (kIsFloat<T>) {
    return exponent == 2 ? base * base : std::pow(base, exponent);
  } else {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
    Wrapping<T> result = 1;
    for (auto square = static_cast<Wrapping<T>>(base); exponent != 0; exponent >>= 1) {
      if (exponent & 1) result *= square;
      square *= square;
    }
    return static_cast<T>(result);
  }
}

// As in NumPy, a count that is negative or too large shifts every bit out.
template <class T>
FDL_HOST_DEVICE T shifted(T value, T count, bool left) {
  if (count < 0 || count >= T{8} * T{sizeof(T)}) return left || value >= 0 ? 0 : -1;
  return left ? static_cast<T>(static_cast<Wrapping<T>>(value) << count) : value >> count;
}

// These call `use(f)`, where f(a, b, c) is the function on T, so that the choice is made outside
// the caller's loop. They do nothing if T does not have the function.
// clang-format off
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class T, class Use>
FDL_HOST_DEVICE void visit_cheap(Function function, const Use& use) {
  using enum Function;
  using W = Wrapping<T>;
  switch (function) {
    case kAdd: return use([](T a, T b, T) { return T(W(a) + W(b)); });
    case kSub: return use([](T a, T b, T) { return T(W(a) - W(b)); });
    case kMul: return use([](T a, T b, T) { return T(W(a) * W(b)); });
    case kNeg: return use([](T a, T, T) { return negated(a); });
    case kMin: return use([](T a, T b, T) { return lesser(a, b); });
    case kMax: return use([](T a, T b, T) { return greater(a, b); });
    case kClamp: return use([](T a, T b, T c) { return lesser(greater(a, b), c); });
    case kEq: return use([](T a, T b, T) { return T(a == b); });
    case kNe: return use([](T a, T b, T) { return T(a != b); });
    case kLt: return use([](T a, T b, T) { return T(a < b); });
    case kLe: return use([](T a, T b, T) { return T(a <= b); });
    case kGt: return use([](T a, T b, T) { return T(a > b); });
    case kGe: return use([](T a, T b, T) { return T(a >= b); });
    default: break;
  }
  if constexpr (kIsFloat<T>) {
    switch (function) {
      case kAbs: return use([](T a, T, T) { return std::fabs(a); });
      case kDiv: return use([](T a, T b, T) { return a / b; });
      case kSqrt: return use([](T a, T, T) { return std::sqrt(a); });
      case kRsqrt: return use([](T a, T, T) { return 1 / std::sqrt(a); });
      case kFloor: return use([](T a, T, T) { return std::floor(a); });
      case kCeil: return use([](T a, T, T) { return std::ceil(a); });
      default: break;
    }
  } else {
    switch (function) {
      case kAbs: return use([](T a, T, T) { return a < 0 ? negated(a) : a; });
      case kBitAnd: return use([](T a, T b, T) { return a & b; });
      case kBitOr: return use([](T a, T b, T) { return a | b; });
      case kBitXor: return use([](T a, T b, T) { return a ^ b; });
      case kBitNot: return use([](T a, T, T) { return ~a; });
      case kBoolNot: return use([](T a, T, T) { return a ^ 1; });
      default: break;
    }
  }
}

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class T, class Use>
FDL_HOST_DEVICE void visit_costly(Function function, const Use& use) {
  using enum Function;
  if (function == kFloorDiv) return use([](T a, T b, T) { return divided(a, b).quotient; });
  if (function == kMod) return use([](T a, T b, T) { return divided(a, b).remainder; });
  if (function == kPow) return use([](T a, T b, T) { return power(a, b); });
  if constexpr (kIsFloat<T>) {
    switch (function) {
      case kExp: return use([](T a, T, T) { return std::exp(a); });
      case kLog: return use([](T a, T, T) { return std::log(a); });
      case kLog2: return use([](T a, T, T) { return std::log2(a); });
      case kLog10: return use([](T a, T, T) { return std::log10(a); });
      case kCbrt: return use([](T a, T, T) { return std::cbrt(a); });
      case kAtan2: return use([](T a, T b, T) { return std::atan2(a, b); });
      case kSin: return use([](T a, T, T) { return std::sin(a); });
      case kCos: return use([](T a, T, T) { return std::cos(a); });
      case kTan: return use([](T a, T, T) { return std::tan(a); });
      case kAsin: return use([](T a, T, T) { return std::asin(a); });
      case kAcos: return use([](T a, T, T) { return std::acos(a); });
      case kAtan: return use([](T a, T, T) { return std::atan(a); });
      case kSinh: return use([](T a, T, T) { return std::sinh(a); });
      case kCosh: return use([](T a, T, T) { return std::cosh(a); });
      case kTanh: return use([](T a, T, T) { return std::tanh(a); });
      case kAsinh: return use([](T a, T, T) { return std::asinh(a); });
      case kAcosh: return use([](T a, T, T) { return std::acosh(a); });
      case kAtanh: return use([](T a, T, T) { return std::atanh(a); });
      default: break;
    }
  } else {
    if (function == kShiftLeft) return use([](T a, T b, T) { return shifted(a, b, true); });
    if (function == kShiftRight) return use([](T a, T b, T) { return shifted(a, b, false); });
  }
}
// clang-format on

}  // namespace feedline::math
