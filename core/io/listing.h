// Finding the files of a data set, and their labels.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "op/schema.h"
#include "ops/readers/paths.h"

namespace feedline {

struct Listing {
  Paths paths;
  std::vector<int32_t> labels;
  std::vector<std::string> class_names;

  void add(std::string_view name, int64_t label) {
    paths.names.push_back(name);
    labels.push_back(static_cast<int32_t>(label));
  }
};

// Shell patterns for a file's or a folder's own name. With none, every name matches.
struct NameFilter {
  std::span<const std::string> patterns;
  bool case_sensitive = false;

  bool matches(const std::string& name) const;
};

// A folder for each class, labelled and ordered as by torchvision's ImageFolder; or, if no folder
// holds a file, the root's own files with the label 0. Hidden names are passed over.
Listing list_classes(const std::string& root, const NameFilter& files, const NameFilter& classes);

// The root's own files, then those of the folders under it in the order of their paths.
Listing list_tree(const std::string& root, const NameFilter& files);

// A text file with a name, and maybe a label, on each line. Names are relative to `root`. One that
// `typical` matches is taken for a file's name even if there is no such file.
Listing read_file_list(const std::string& list, const std::string& root, const NameFilter& typical);

// The arguments `files` and `file_list`, and the rules between them and `file_root`.
std::vector<ArgSpec> listing_args();
void check_listing_args(const GivenArgs& given);

// What `files` or `file_list` names, or nothing if `file_root` is to be searched. Refuses a root
// that is not a folder.
std::optional<Listing> list_named_files(const Args& args, const NameFilter& typical);

}  // namespace feedline
