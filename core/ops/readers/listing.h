// Finding the files of a data set, and their labels.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace feedline {

struct Listing {
  std::vector<std::string> paths;
  std::vector<int32_t> labels;
  std::vector<std::string> class_names;
};

// Shell patterns for a file's or a folder's own name. With none, every name matches.
struct NameFilter {
  std::span<const std::string> patterns;
  bool case_sensitive = false;

  bool matches(const std::string& name) const;
};

// The patterns of the image and audio formats.
const std::vector<std::string>& media_patterns();

// A folder for each class, labelled and ordered as by torchvision's ImageFolder; or, if no folder
// holds a file, the root's own files with the label 0. Hidden names are passed over.
Listing list_folder(const std::filesystem::path& root, const NameFilter& files,
                    const NameFilter& classes);

// A text file with a name and a label on each line. Names are relative to `root`.
Listing read_file_list(const std::filesystem::path& list, const std::filesystem::path& root);

}  // namespace feedline
