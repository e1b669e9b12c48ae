// Element types.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>

#include "base/host_device.h"

namespace feedline {

// The values are those of fdl_dtype.
enum class DType : int32_t {
  kBool = 1,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
};

int size_of(DType dtype);
bool is_floating(DType dtype);
std::string_view name_of(DType dtype);
std::ostream& operator<<(std::ostream& out, DType dtype);

std::optional<DType> dtype_from_code(int64_t code);

// NumPy's names in any letter case. As in DALI, "float" is float32.
std::optional<DType> dtype_from_name(std::string_view name);

}  // namespace feedline
