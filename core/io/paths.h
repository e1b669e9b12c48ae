// Where the files of a data set are.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/fingerprint.h"
#include "io/names.h"

namespace feedline {

// `name` within `folder`, or itself if it is absolute or a URL, or the folder is "". A folder's
// query, such as its signature, holds for the names in it.
std::string path_in(std::string_view folder, std::string_view name);

// The folder that a file is in: "." for a bare name. A URL keeps its password and its query.
std::string folder_of(std::string_view path);

// A file's own name, without its folder or a URL's query.
std::string name_in(std::string_view path);

// Empty if it has been deleted, which absolute paths do not mind.
std::string working_directory_if_any();

struct Paths {
  std::string root;  // What the names are relative to, or "" if none was given.
  Names names;
  // Relative paths stay put if the program moves.
  std::string working_directory = working_directory_if_any();

  int64_t size() const { return names.size(); }

  // For messages and origins. It has no secrets, and so may not lead to the file.
  std::string as_given(int64_t i) const;

  // For opening the file.
  std::string absolute(int64_t i) const;

  bool is_remote(int64_t i) const;
  bool has_remote() const;

  // Adds the names, in order and in their normal form. The root is left out, and so is the deepest
  // folder that holds all the names that are not relative to a root.
  void add_to(Fingerprint& fingerprint) const;
};

}  // namespace feedline
