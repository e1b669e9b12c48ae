// Making users' text safe to show.
#pragma once

#include <string>
#include <string_view>

namespace feedline {

// Valid UTF-8 on one line. Control characters and line separators are written as in JSON, and bytes
// that are not UTF-8 become U+FFFD, so that a file's name cannot forge a line of a log or drive a
// terminal.
std::string printable(std::string_view text);

}  // namespace feedline
