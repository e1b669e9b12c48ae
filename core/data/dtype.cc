#include "data/dtype.h"

#include <array>
#include <ostream>

#include "base/text.h"

namespace feedline {
namespace {

struct Traits {
  std::string_view name;
  int size;
};

constexpr std::array<Traits, 13> kTraits = {{
    {"bool", 1},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
}};

const Traits& traits(DType dtype) { return kTraits.at(static_cast<size_t>(dtype) - 1); }

}  // namespace

int size_of(DType dtype) { return traits(dtype).size; }
bool is_floating(DType dtype) { return dtype >= DType::kFloat16; }
std::string_view name_of(DType dtype) { return traits(dtype).name; }
std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

std::optional<DType> dtype_from_code(int64_t code) {
  if (code < 1 || code > std::ssize(kTraits)) return std::nullopt;
  return static_cast<DType>(code);
}

std::optional<DType> dtype_from_name(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "float") return DType::kFloat32;
  for (size_t i = 0; i < kTraits.size(); ++i) {
    if (kTraits[i].name == lower) return static_cast<DType>(i + 1);
  }
  return std::nullopt;
}

}  // namespace feedline
