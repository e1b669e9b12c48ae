// Reading and writing elements, so that one piece of arithmetic serves every type on both devices.
#pragma once

#include <algorithm>
#include <cstddef>

#include "data/element.h"

namespace feedline {

// Elements of type T, seen as V.
template <class T, class V = float>
struct Typed {
  using Value = V;

  FDL_HOST_DEVICE V load(const std::byte* data, int64_t index) const {
    return convert<V>(reinterpret_cast<const T*>(data)[index]);
  }
  FDL_HOST_DEVICE void store(std::byte* data, int64_t index, V value) const {
    reinterpret_cast<T*>(data)[index] = convert<T>(value);
  }
};

// For values computed from bytes, which are never NaN.
struct Uint8s {
  using Value = float;

  FDL_HOST_DEVICE float load(const std::byte* data, int64_t index) const {
    return Typed<uint8_t>().load(data, index);
  }

  // The same as `convert`, without branches or a conversion: the addition rounds to an integer and
  // leaves it in the low bits.
  FDL_HOST_DEVICE void store(std::byte* data, int64_t index, float value) const {
    constexpr float kShift = 0x1.8p23F;
    constexpr int32_t kZero = 0x4B400000;  // The bits of kShift.
    const int32_t bits = __builtin_bit_cast(int32_t, value + kShift);
    data[index] = static_cast<std::byte>(std::min(std::max(bits, +kZero), kZero + 255));
  }
};

// Elements whose type is looked up at each access. Inlined, that would make kernels many times
// larger for the sake of rare types.
template <class V = float>
struct Untyped {
  using Value = V;

  [[gnu::noinline]] FDL_HOST_DEVICE V load(const std::byte* data, int64_t index) const {
    return load_as<V>(dtype, data, index);
  }
  [[gnu::noinline]] FDL_HOST_DEVICE void store(std::byte* data, int64_t index, V value) const {
    visit_dtype(dtype, [&](auto zero) { Typed<decltype(zero), V>().store(data, index, value); });
  }

  DType dtype;
};

struct TypePair {
  DType from;
  DType to;

  bool both(DType dtype) const { return from == dtype && to == dtype; }
};

// Calls `visitor(from, to)` with an accessor for each type. The usual pairs get code of their own,
// and all others share theirs.
template <class Visitor>
void visit_types(TypePair types, const Visitor& visitor) {
  if (types.both(DType::kUint8)) return visitor(Uint8s(), Uint8s());
  if (types.both(DType::kFloat32)) return visitor(Typed<float>(), Typed<float>());
  if (types.from == DType::kUint8 && types.to == DType::kFloat32) {
    return visitor(Uint8s(), Typed<float>());
  }
  visitor(Untyped<>{types.from}, Untyped<>{types.to});
}

}  // namespace feedline
