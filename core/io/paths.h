// Where the files of a data set are.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/fingerprint.h"
#include "io/names.h"

namespace feedline {

// `name` within `folder`, or itself if it is absolute or the folder is "".
std::string path_in(std::string_view folder, std::string_view name);

// Empty if it has been deleted, which absolute paths do not mind.
std::string working_directory_if_any();

struct Paths {
  std::string root;  // What the names are relative to, or "" if none was given.
  Names names;
  // Relative paths stay put if the program moves.
  std::string working_directory = working_directory_if_any();

  int64_t size() const { return names.size(); }
  std::string as_given(int64_t i) const { return path_in(root, names[i]); }
  std::string absolute(int64_t i) const { return path_in(working_directory, as_given(i)); }

  // Adds the names, in order and in their normal form. The root is left out, and so is the deepest
  // folder that holds all the names that are not relative to a root.
  void add_to(Fingerprint& fingerprint) const;
};

}  // namespace feedline
