#include "base/printable.h"

#include "base/json.h"

namespace feedline {
namespace {

// As between the quotes of a JSON string.
std::string escaped(std::string_view text, bool to_ascii) {
  const std::string quoted = Json(text).dump(-1, ' ', to_ascii, Json::error_handler_t::replace);
  return quoted.substr(1, quoted.size() - 2);
}

// JSON lets DEL, U+0080 to U+009F and the line and paragraph separators through. The size of the
// one that starts this UTF-8, or 0.
size_t control_size(std::string_view text) {
  if (text.starts_with('\x7f')) return 1;
  if (text >= "\xc2\x80" && text < "\xc2\xa0") return 2;
  return text.starts_with("\xe2\x80\xa8") || text.starts_with("\xe2\x80\xa9") ? 3 : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string json = escaped(text, false);
  std::string plain;
  for (std::string_view rest = json; !rest.empty();) {
    if (const size_t size = control_size(rest); size > 0) {
      plain += escaped(rest.substr(0, size), true);
      rest.remove_prefix(size);
      continue;
    }
    // Quotes and backslashes need no escape outside JSON.
    if (rest.starts_with("\\\"") || rest.starts_with("\\\\")) rest.remove_prefix(1);
    plain += rest.front();
    rest.remove_prefix(1);
  }
  return plain;
}

}  // namespace feedline
