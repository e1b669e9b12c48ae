// Comparing the names of columns, as the library and the arrow module both must.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"

namespace feedline::tables {

inline std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Letter case and the spaces around a name count only where two columns differ in nothing else.
inline std::string loose_name(std::string_view name) { return to_lower(trimmed(name)); }

// Whether a file's column may be one of those that are wanted, or may have one as a member.
inline bool is_wanted(std::string_view column, std::span<const std::string> wanted) {
  const std::string start = loose_name(column) + '.';
  return std::ranges::any_of(
      wanted, [&](const std::string& name) { return (loose_name(name) + '.').starts_with(start); });
}

}  // namespace feedline::tables
