#include "io/patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/urls.h"
#include "base/warnings.h"
#include "io/io_threads.h"
#include "io/listing.h"

namespace feedline {
namespace {

using Strings = std::vector<std::string>;

constexpr size_t npos = std::string_view::npos;
constexpr int kDeepestBraces = 16;
constexpr int kDeepestFolders = 64;

// Asking a bucket whether a name is a folder's costs a request, so a long list is taken by its
// look.
constexpr size_t kMostRemoteLookups = 8;

void require_not_too_many(size_t count) {
  require(count <= kMostExpandedPaths, "the braces give more than ", kMostExpandedPaths, " paths");
}

std::optional<int64_t> number_in(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional<int64_t>(number) : std::nullopt;
}

// The numbers of "08..10", or nothing if it is no range.
Strings range_in(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == npos) return {};
  const std::string_view from = text.substr(0, dots);
  const std::string_view to = text.substr(dots + 2);
  const std::optional<int64_t> first = number_in(from);
  const std::optional<int64_t> last = number_in(to);
  if (!first || !last) return {};
  require_not_too_many(std::abs(*last - *first) + 1);
  const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
  const size_t width = is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 0;
  Strings numbers;
  for (int64_t n = *first;; n += *first < *last ? 1 : -1) {
    const std::string digits = std::to_string(n);
    numbers.push_back(std::string(width - std::min(width, digits.size()), '0') + digits);
    if (n == *last) return numbers;
  }
}

Strings expand(std::string_view text, int depth);

// What the braces that open at the start of `text` stand for, and their length. Nothing if they
// are not closed, or hold neither a range nor a comma.
std::pair<Strings, size_t> choices_at(std::string_view text, int depth) {
  std::vector<size_t> bounds = {0};
  int open = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++open;
    if (text[i] == ',' && open == 1) bounds.push_back(i);
    if (text[i] != '}' || --open != 0) continue;
    if (bounds.size() == 1) return {range_in(text.substr(1, i - 1)), i + 1};
    bounds.push_back(i);
    Strings choices;
    for (size_t k = 0; k + 1 < bounds.size(); ++k) {
      const Strings part =
          expand(text.substr(bounds[k] + 1, bounds[k + 1] - bounds[k] - 1), depth + 1);
      choices.insert(choices.end(), part.begin(), part.end());
      require_not_too_many(choices.size());
    }
    return {choices, i + 1};
  }
  return {};
}

Strings expand(std::string_view text, int depth) {
  require(depth <= kDeepestBraces, "braces are nested more than ", kDeepestBraces, " deep");
  Strings results = {""};
  while (!text.empty()) {
    auto [choices, length] =
        text[0] == '{' ? choices_at(text, depth) : std::pair<Strings, size_t>();
    if (choices.empty()) {
      length = std::min(text.find('{', 1), text.size());
      for (std::string& result : results) result.append(text.substr(0, length));
    } else {
      require_not_too_many(results.size() * choices.size());
      Strings longer;
      longer.reserve(results.size() * choices.size());
      for (const std::string& start : results) {
        check_not_abandoned();
        for (const std::string& choice : choices) longer.push_back(start + choice);
      }
      results = std::move(longer);
    }
    text.remove_prefix(length);
  }
  return results;
}

// Where the first wildcard is. A web server has no listing, so there only '*' is taken for one.
size_t find_wildcard(const std::string& path) {
  if (!is_url(path)) return path.find_first_of("*?[");
  const size_t key = path.find('/', path.find("://") + 3);
  if (!is_web_url(path)) return path.find_first_of("*?[", key);
  return std::string_view(path).substr(0, path.find('?')).find('*', key);
}

// Such a file in a folder of shards or tables may well be one of them.
bool is_compressed(const std::string& name) {
  return std::ranges::any_of(std::array{".gz", ".xz", ".bz2", ".zst", ".lz4", ".zip", ".7z"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

class Expander {
 public:
  Expander(const FileSystem& files, const NameFilter& in_folders, bool looks_up_remote)
      : files_(files), in_folders_(in_folders), looks_up_remote_(looks_up_remote) {}

  void add(const std::string& pattern) {
    const bool is_special = pattern.find_first_of("{*?[") != npos;
    if (is_special && !is_url(pattern) && files_.kind_of(pattern) != PathKind::kMissing) {
      return add_file_or_folder(pattern);
    }
    const Strings paths = expand_braces(pattern);
    for (const std::string& path : paths) {
      if (find_wildcard(path) != npos) {
        add_matches(path);
      } else if (paths.size() <= kMostRemoteLookups || !in_folders_.matches(name_in(path))) {
        add_file_or_folder(path);
      } else {
        paths_.names.push_back(path);
      }
    }
  }

  Paths& paths() { return paths_; }

 private:
  bool is_folder(const std::string& path) {
    if (is_url(path)) {
      if (name_in(path).empty()) return true;
      if (is_web_url(path)) return false;
      const bool looks_like_file = name_in(path).find('.') != npos;
      if (looks_like_file && (!looks_up_remote_ || ++lookups_ > kMostRemoteLookups)) return false;
    }
    return files_.kind_of(path) == PathKind::kFolder;
  }

  void add_file_or_folder(const std::string& path) {
    if (!is_folder(path)) return paths_.names.push_back(path);
    const Listing listing = list_tree(
        files_, {path, in_folders_, is_compressed, "unpack them, or name the files by a pattern"});
    for (const std::string& text : listing.warnings) {
      Warnings::of_process().add(without_secrets(text));
    }
    const Paths& found = listing.paths;
    for (int64_t i = 0; i < found.size(); ++i)
      paths_.names.push_back(path_in(path, found.names[i]));
  }

  void add_matches(const std::string& pattern) {
    const size_t start = pattern.rfind('/', find_wildcard(pattern)) + 1;
    const std::string top = pattern.substr(0, start);
    Strings parts;
    for (const auto& part : std::filesystem::path(pattern.substr(start))) {
      if (!part.empty()) parts.push_back(part);
    }
    if (parts.back() == "**") parts.emplace_back("*");
    std::vector<Match> matches;
    if (is_url(top) || files_.kind_of(top.empty() ? "." : top) == PathKind::kFolder) {
      match(top, parts, 0, matches);
    }
    std::ranges::sort(matches);
    matches.erase(std::ranges::unique(matches).begin(), matches.end());
    // Folders count only if nothing else matches, as for "data/year=*".
    const bool has_files = std::ranges::count(matches, false, &Match::second) != 0;
    for (const auto& [path, is_a_folder] : matches) {
      if (!is_a_folder) paths_.names.push_back(path);
      if (is_a_folder && !has_files) add_file_or_folder(path + "/");
    }
    if (!matches.empty()) return;
    fail(Status::kNotFound, "no file matches '", path_without_secrets(pattern), "'");
  }

  using Match = std::pair<std::string, bool>;  // A path, and whether it is a folder's.

  void match(const std::string& folder, std::span<const std::string> parts, int depth,
             std::vector<Match>& matches) const {
    require(depth <= kDeepestFolders, "'", path_without_secrets(folder), "' is more than ",
            kDeepestFolders, " folders deep; do links lead in a circle?");
    const bool is_any_depth = parts[0] == "**";
    const std::span<const std::string> own = parts.subspan(is_any_depth ? 1 : 0);
    for (const FolderEntry& entry : files_.list(folder.empty() ? "." : folder)) {
      const bool fits = fnmatch(own[0].c_str(), entry.name.c_str(), FNM_PERIOD) == 0;
      const bool descends = is_any_depth && !entry.name.starts_with('.');
      if (!fits && !descends) continue;
      const std::string path = path_in(folder, entry.name);
      const bool is_a_folder =
          (entry.kind ? *entry.kind : files_.kind_of(path)) == PathKind::kFolder;
      if (fits && own.size() == 1) matches.emplace_back(path, is_a_folder);
      if (!is_a_folder) continue;
      if (fits && own.size() > 1) match(path, own.subspan(1), depth + 1, matches);
      // As in a shell, "**" follows no links.
      if (descends && (entry.kind || files_.real_path(path) == real_path_in(folder, entry.name))) {
        match(path, parts, depth + 1, matches);
      }
    }
  }

  std::string real_path_in(const std::string& folder, const std::string& name) const {
    return path_in(files_.real_path(folder.empty() ? "." : folder), name);
  }

  const FileSystem& files_;
  const NameFilter& in_folders_;
  bool looks_up_remote_;
  size_t lookups_ = 0;
  Paths paths_;
};

}  // namespace

Strings expand_braces(const std::string& pattern) {
  const size_t query = is_web_url(pattern) ? pattern.find('?') : npos;
  Strings paths = expand(std::string_view(pattern).substr(0, query), 0);
  if (query == npos) return paths;
  for (std::string& path : paths) path.append(pattern, query);
  return paths;
}

Expanded expand_paths(const FileSystem& files, const Strings& patterns,
                      const NameFilter& in_folders) {
  Expander expander(files, in_folders, patterns.size() <= kMostRemoteLookups);
  Expanded expanded;
  for (const std::string& pattern : patterns) {
    expander.add(pattern);
    expanded.starts.push_back(expander.paths().size());
  }
  expanded.paths = std::move(expander.paths());
  return expanded;
}

}  // namespace feedline
