// Comparing names as people type them.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace feedline {

// ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);

// " (did you mean 'x'?)" when one of the known names is close to the given one, else "".
std::string suggestion(std::string_view name, std::span<const std::string> known);

}  // namespace feedline
