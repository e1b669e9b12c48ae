// Applying a function to broadcast operands.
//
// Elements are widened to one of five working types, computed, and narrowed to the result's. So the
// code grows with the dtypes plus the functions, not with their product.
#pragma once

#include <vector>

#include "data/element.h"
#include "device/work.h"
#include "ops/common/broadcast.h"
#include "ops/math/functions.h"

namespace feedline::math {

constexpr int kMostOperands = 3;

enum class Working : uint8_t { kInt32, kInt64, kInt128, kFloat32, kFloat64 };

struct Formula {
  Function function;
  Working working = Working::kInt32;
  DType result = DType::kBool;
  int num_operands = 0;
  DType dtypes[kMostOperands] = {DType::kBool, DType::kBool, DType::kBool};
};

struct Term {
  const void* data = nullptr;  // Null for a scalar, which is in `bits`.
  uint64_t bits = 0;
  bool dense = false;  // It has the result's shape, and no use for `broadcast`.
  Broadcast broadcast;
};

// A sample, or a whole batch that can be taken as one.
struct Stretch {
  Term terms[kMostOperands];
  void* out = nullptr;
  int64_t count = 0;
};

template <class Visitor>
void visit_working(Working working, const Visitor& visitor) {
  // clang-format off
  switch (working) {
    case Working::kInt32: return visitor(int32_t{});
    case Working::kInt64: return visitor(int64_t{});
    case Working::kInt128: return visitor(Int128{});
    case Working::kFloat32: return visitor(float{});
    case Working::kFloat64: return visitor(double{});
  }
  // clang-format on
}

// The pairs of working and element type that occur, so that no code is made for the others.
template <class T, class Element>
constexpr bool kReads = std::is_integral_v<Element> ? kIsFloat<T> || sizeof(Element) <= sizeof(T)
                                                    : kIsFloat<T> && sizeof(Element) <= sizeof(T);
template <class T, class Element>
constexpr bool kWrites = std::is_same_v<Element, bool> ||
                         (kReads<T, Element> && std::is_integral_v<Element> != kIsFloat<T>);

// Unlike `convert`, it lets integers wrap around.
template <class To, class From>
FDL_HOST_DEVICE To as(From value) {
  if constexpr (kIsHalf<To> || kIsHalf<From>) {
    return convert<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

void evaluate_on_host(const Formula& formula, const Stretch& stretch);
void evaluate_on_stream(const Formula& formula, const std::vector<Stretch>& stretches, Work& work);

}  // namespace feedline::math
