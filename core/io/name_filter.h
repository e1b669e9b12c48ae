// Choosing files and folders by their names.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <vector>

namespace feedline {

// Shell patterns for a file's or a folder's own name. With none, every name matches.
struct NameFilter {
  std::vector<std::string> patterns;
  bool case_sensitive = false;

  bool matches(const std::string& name) const {
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), name.c_str(), case_sensitive ? 0 : FNM_CASEFOLD) == 0;
           });
  }
};

}  // namespace feedline
