#include "base/urls.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace feedline {
namespace {

constexpr size_t npos = std::string_view::npos;

// Services name their signatures and keys as they please, so it is the harmless names that are
// listed: those that choose an object or its form.
constexpr auto kHarmlessParameters = std::to_array<std::string_view>(
    {"alt", "dl", "download", "file", "filename", "format", "generation", "h", "height", "id",
     "name", "path", "raw", "size", "v", "version", "versionid", "w", "width"});

// Where the host begins in what follows "://".
size_t start_of_host(std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  if (const size_t at = authority.rfind('@'); at != npos) return at + 1;
  // What is no port is the start of a password with a '/' in it, as AWS's secret keys have.
  const size_t colon = authority.find(':');
  const bool has_password = colon != npos && !authority.starts_with('[') &&
                            authority.find_first_not_of("0123456789{}.,", colon + 1) != npos;
  const size_t at = has_password ? rest.find('@') : npos;
  return at == npos ? 0 : at + 1;
}

std::string masked_query(std::string_view query) {
  std::string kept;
  bool has_secret = false;
  for (size_t start = 0; start < query.size();) {
    const size_t end = std::min(query.find('&', start), query.size());
    const std::string_view parameter = query.substr(start, end - start);
    const std::string name = to_lower(parameter.substr(0, parameter.find('=')));
    if (std::ranges::count(kHarmlessParameters, name) != 0) {
      kept.append(kept.empty() ? "" : "&").append(parameter);
    } else {
      has_secret = true;
    }
    start = end + 1;
  }
  return has_secret ? kept.append(kept.empty() ? "" : "&").append(kSecretMask) : kept;
}

}  // namespace

bool is_web_url(std::string_view path) {
  const std::string_view scheme = scheme_of(path);
  if (scheme.empty()) return false;
  const std::string lower = to_lower(scheme);
  return lower == "http" || lower == "https";
}

std::string path_without_secrets(std::string_view path) {
  const std::string_view scheme = scheme_of(path);
  if (scheme.empty()) return std::string(path);
  std::string shown(path.substr(0, scheme.size() + 3));
  std::string_view rest = path.substr(shown.size());
  if (const size_t host = start_of_host(rest); host != 0) {
    shown.append(kSecretMask).append("@");
    rest.remove_prefix(host);
  }
  return to_lower(scheme) == "s3" ? shown.append(rest) : shown + query_without_secrets(rest);
}

std::string query_without_secrets(std::string_view name) {
  const size_t mark = name.find('?');
  if (mark == npos) return std::string(name);
  return std::string(name.substr(0, mark + 1)) + masked_query(name.substr(mark + 1));
}

std::string without_secrets(std::string_view text) {
  std::string shown;
  for (size_t gap = text.find("://"); gap != npos; gap = text.find("://")) {
    size_t start = gap;
    while (start > 0 && is_url(text.substr(start - 1))) --start;
    // A quoted URL may hold spaces.
    const bool is_quoted = start > 0 && text[start - 1] == '\'';
    size_t end = std::min(text.find_first_of(is_quoted ? "'\n" : " \t\n\"", gap), text.size());
    // A mask ends a URL, so that masking twice loses nothing of what follows.
    for (const std::string_view ending : {"?***", "&***"}) {
      const size_t mask = text.substr(0, end).find(ending, gap);
      if (mask != npos) end = mask + ending.size();
    }
    shown.append(text.substr(0, start));
    shown.append(path_without_secrets(text.substr(start, end - start)));
    text.remove_prefix(end);
  }
  return shown.append(text);
}

bool lacks_its_secret(std::string_view url) {
  return url.find("://***@") != npos ||
         (is_web_url(url) && (url.ends_with("?***") || url.ends_with("&***")));
}

}  // namespace feedline
