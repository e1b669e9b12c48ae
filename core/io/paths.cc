#include "io/paths.h"

#include <algorithm>
#include <optional>

namespace feedline {
namespace {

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
  std::string path(name.starts_with('/') ? "" : folder);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

void Paths::add_to(Fingerprint& fingerprint) const {
  const auto in_root = [&](int64_t i) { return !root.empty() && !names[i].starts_with('/'); };
  std::optional<std::string> shared;
  for (int64_t i = 0; i < size(); ++i) {
    if (in_root(i)) continue;
    const std::string path = normal_form(absolute(i));
    if (!shared) shared = path;
    shared->erase(std::ranges::mismatch(*shared, path).in1, shared->end());
  }
  const size_t folder_length = shared.value_or("").rfind('/') + 1;
  fingerprint.add(size());
  for (int64_t i = 0; i < size(); ++i) {
    fingerprint.add(in_root(i) ? normal_form(std::string(names[i]))
                               : normal_form(absolute(i)).substr(folder_length));
  }
}

}  // namespace feedline
