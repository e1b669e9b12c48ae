// Reading and writing the bytes of image files and their pixels.
#pragma once

#include <cstring>
#include <string_view>

#include "codec/image_header.h"

namespace feedline {

inline std::string_view as_text(FileBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline FileBytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline bool starts_with(FileBytes bytes, std::string_view prefix) {
  return as_text(bytes).starts_with(prefix);
}

// Sample `i` of a row whose samples have 1, 2, 4 or 8 bits, the first in the highest.
inline uint8_t packed_sample(const uint8_t* row, int64_t i, int64_t bits) {
  return (row[i * bits / 8] >> (8 - bits - i * bits % 8)) & ((1 << bits) - 1);
}

// Sets sample `i` of pixels that have 16 bits for each if `wide`, and otherwise 8.
inline void store_sample(uint8_t* pixels, int64_t i, bool wide, uint16_t value) {
  if (wide) {
    std::memcpy(pixels + 2 * i, &value, sizeof(value));
  } else {
    pixels[i] = static_cast<uint8_t>(value);
  }
}

}  // namespace feedline
