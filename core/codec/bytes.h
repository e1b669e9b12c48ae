// Looks for signatures in the bytes of a file.
#pragma once

#include <string_view>

#include "codec/image_header.h"

namespace feedline {

inline std::string_view as_text(FileBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline bool starts_with(FileBytes bytes, std::string_view prefix) {
  return as_text(bytes).starts_with(prefix);
}

}  // namespace feedline
