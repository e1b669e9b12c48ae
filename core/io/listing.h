// Finding the files of a data set, and their labels. These functions block, so a Store calls them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/file_system.h"
#include "io/name_filter.h"
#include "io/paths.h"

namespace feedline {

struct Listing {
  Paths paths;
  std::vector<int32_t> labels;
  std::vector<std::string> class_names;
  std::vector<std::string> warnings;  // What was passed over or assumed.

  void add(std::string_view name, int64_t label) {
    paths.names.push_back(name);
    labels.push_back(static_cast<int32_t>(label));
  }
};

// Which files to take from a folder. Hidden names are always passed over.
struct FolderSearch {
  std::string root;
  NameFilter files;
  // Whether a file that `files` leaves out may be a sample all the same, and is to be warned of.
  // Null if the program chose the filter itself.
  bool (*may_be_sample)(const std::string& name) = nullptr;
  std::string advice;  // How to take such files, or what to do with them.
};

// A folder for each class, labelled and ordered as by torchvision's ImageFolder; or, if no folder
// holds a file, the root's own files with the label 0.
Listing list_classes(const FileSystem& files, const FolderSearch& search,
                     const NameFilter& classes);

// The root's own files, then those of the folders under it in the order of their paths.
Listing list_tree(const FileSystem& files, const FolderSearch& search);

struct FileList {
  std::string path;
  std::string root;    // What its names are relative to.
  NameFilter typical;  // A name that matches is taken for a file's even if there is no such file.
  bool uses_labels = true;
};

// A text file with a name, and maybe a label, on each line.
Listing read_file_list(const FileSystem& files, const FileList& list);

}  // namespace feedline
