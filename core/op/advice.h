// What to write in place of a name that is unknown here, but usual in other libraries.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace feedline {

// Each gives a remark in brackets with a space before it, or "" if it has none. `known` are the
// names that would have been accepted.
std::string advice_on_argument(std::string_view name, std::span<const std::string> known);
std::string advice_on_choice(std::string_view text, std::span<const std::string> known);
std::string advice_on_operator(std::string_view name, std::span<const std::string> known);

}  // namespace feedline
