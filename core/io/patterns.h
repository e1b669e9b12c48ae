// The files that paths with braces or wildcards, and folders, stand for.
#pragma once

#include <string>
#include <vector>

#include "io/file_system.h"
#include "io/name_filter.h"
#include "io/paths.h"

namespace feedline {

constexpr size_t kMostExpandedPaths = 10'000'000;

// As a shell expands "{08..10}" and "{a,b}". Other braces, and a URL's query, stay as they are.
std::vector<std::string> expand_braces(const std::string& pattern);

struct Expanded {
  Paths paths;
  std::vector<int64_t> starts = {0};  // Each pattern's first path, and then their number.
};

// The files of each pattern in turn. It blocks, so a Store calls it.
//
// Braces are expanded first, and a long run of files is not looked up. The wildcards are `*`, `?`,
// `[...]`, and `**` for any number of folders. A folder stands for the files under it that
// `in_folders` matches. Both give their files sorted, pass over hidden names, and fail if there is
// none. A local file that has the very name of a pattern is taken as it is.
Expanded expand_paths(const FileSystem& files, const std::vector<std::string>& patterns,
                      const NameFilter& in_folders);

}  // namespace feedline
