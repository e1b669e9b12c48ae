// Elements as plain words, for code that only moves them.
#pragma once

#include <cstdint>

namespace feedline {

// Calls `visitor(Word{})` with the unsigned type of that many bytes.
template <class Visitor>
void visit_word(int size, const Visitor& visitor) {
  // clang-format off
  switch (size) {
    case 1: return visitor(uint8_t{});
    case 2: return visitor(uint16_t{});
    case 4: return visitor(uint32_t{});
    default: return visitor(uint64_t{});
  }
  // clang-format on
}

}  // namespace feedline
