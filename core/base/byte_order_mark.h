// The bytes that Windows programs put at the start of UTF-8 text.
#pragma once

#include <string_view>

namespace feedline {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace feedline
