// Telling URLs from local paths, and keeping their secrets out of what is shown or stored.
#pragma once

#include <string>
#include <string_view>

namespace feedline {

// What stands where a secret was.
constexpr std::string_view kSecretMask = "***";

// The letters before "://", or "" for a local path.
inline std::string_view scheme_of(std::string_view path) {
  const auto is_letter_or_digit = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
  };
  size_t length = 0;
  while (length < path.size() && is_letter_or_digit(path[length])) ++length;
  return path.substr(length).starts_with("://") ? path.substr(0, length) : std::string_view();
}

inline bool is_url(std::string_view path) { return !scheme_of(path).empty(); }

// Whether it is an http:// or https:// URL, in which '?' begins a query and '%' an escape. In an
// s3:// path they are letters of the key.
bool is_web_url(std::string_view path);

// The path with a mask for its user and password, and for the parameters of its query, unless
// those are known to be harmless. A URL that is signed again gives the same result.
std::string path_without_secrets(std::string_view path);

// The same for a name under a web server's root, which may have a query of its own.
std::string query_without_secrets(std::string_view name);

// The same for every URL in a message.
std::string without_secrets(std::string_view text);

// Whether one of the above has masked something in this URL.
bool lacks_its_secret(std::string_view url);

}  // namespace feedline
