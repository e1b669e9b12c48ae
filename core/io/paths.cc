#include "io/paths.h"

#include <algorithm>
#include <optional>

#include "base/urls.h"

namespace feedline {
namespace {

bool stands_alone(std::string_view name) { return name.starts_with('/') || is_url(name); }

size_t start_of_query(std::string_view path) {
  return is_web_url(path) ? std::min(path.find('?'), path.size()) : path.size();
}

// The name is a file's, so what a URL would read otherwise is escaped.
std::string url_in(std::string_view folder, std::string_view name) {
  const bool escapes = is_web_url(folder);
  const size_t query = start_of_query(folder);
  std::string url(folder.substr(0, query));
  if (!url.ends_with('/')) url += '/';
  // A bucket has no folders that would give "." and ".." their meaning.
  const bool has_dots = name.find("./") != std::string_view::npos;
  const size_t top = url.find('/', url.find("://") + 3);
  while (has_dots && (name.starts_with("./") || name.starts_with("../"))) {
    if (name[1] == '.' && url.size() > top + 1) url.erase(url.rfind('/', url.size() - 2) + 1);
    name.remove_prefix(name.find('/') + 1);
  }
  const bool has_own_query = escapes && name.find('?') != std::string_view::npos;
  if (has_own_query) return url.append(name);
  for (const char letter : name) {
    if (escapes && (letter == '%' || letter == '#')) {
      url += letter == '%' ? "%25" : "%23";
    } else {
      url += letter;
    }
  }
  return url.append(folder.substr(query));
}

// Of a URL whose secrets are masked. A signature differs from one run to the next, or is not there.
std::string unsigned_form(std::string url) {
  if (url.ends_with("?***") || url.ends_with("&***")) url.resize(url.size() - 4);
  return url;
}

std::string normal_form(std::string path) {
  // lexically_normal is slow, and few paths need it.
  if (path.find("./") == std::string::npos && path.find("//") == std::string::npos) return path;
  return std::filesystem::path(path).lexically_normal();
}

}  // namespace

std::string working_directory_if_any() {
  std::error_code gone;
  return std::filesystem::current_path(gone);
}

std::string path_in(std::string_view folder, std::string_view name) {
  if (stands_alone(name)) return std::string(name);
  if (is_url(folder)) return url_in(folder, name);
  std::string path(folder);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string folder_of(std::string_view path) {
  if (!is_url(path)) {
    const std::string folder = std::filesystem::path(path).parent_path();
    return folder.empty() ? "." : folder;
  }
  const size_t query = start_of_query(path);
  const size_t slash = path.substr(0, query).rfind('/');
  if (slash < path.find("://") + 3) return std::string(path);
  return std::string(path.substr(0, slash)).append(path.substr(query));
}

std::string name_in(std::string_view path) {
  path = path.substr(0, start_of_query(path));
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string Paths::as_given(int64_t i) const {
  std::string path = path_in(root, names[i]);
  if (is_url(path)) return path_without_secrets(path);
  return path;
}

std::string Paths::absolute(int64_t i) const {
  std::string path = path_in(root, names[i]);
  if (stands_alone(path)) return path;
  return path_in(working_directory, path);
}

bool Paths::is_remote(int64_t i) const {
  return is_url(names[i]) || (is_url(root) && !names[i].starts_with('/'));
}

bool Paths::has_remote() const {
  for (int64_t i = 0; i < size(); ++i) {
    if (is_remote(i)) return true;
  }
  return false;
}

void Paths::add_to(Fingerprint& fingerprint) const {
  const auto in_root = [&](int64_t i) { return !root.empty() && !stands_alone(names[i]); };
  const auto full_path = [&](int64_t i) {
    const std::string path = absolute(i);
    return normal_form(is_url(path) ? unsigned_form(path_without_secrets(path)) : path);
  };
  const auto name_of = [&, is_on_web = is_web_url(root)](int64_t i) {
    return normal_form(is_on_web ? unsigned_form(query_without_secrets(names[i]))
                                 : std::string(names[i]));
  };
  std::optional<std::string> shared;
  for (int64_t i = 0; i < size(); ++i) {
    if (in_root(i)) continue;
    const std::string path = full_path(i);
    if (!shared) shared = path;
    shared->erase(std::ranges::mismatch(*shared, path).in1, shared->end());
  }
  const size_t folder_length = shared.value_or("").rfind('/') + 1;
  fingerprint.add(size());
  for (int64_t i = 0; i < size(); ++i) {
    fingerprint.add(in_root(i) ? name_of(i) : full_path(i).substr(folder_length));
  }
}

}  // namespace feedline
