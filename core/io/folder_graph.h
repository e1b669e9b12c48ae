// The folders under a root. Links make them a graph, which this turns into one that can be walked.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "io/listing.h"
#include "io/tally.h"

namespace feedline {

struct Folder {
  struct Child {
    std::string name;
    int64_t folder = -1;   // Its place among the folders, or -1 if it is not to be entered.
    bool is_home = false;  // This is the way to it with the fewest links.
  };

  std::string path;                       // Relative to the root, by way of homes.
  int64_t parent = -1;                    // On that path.
  Names files;                            // Sorted.
  std::vector<Child> children;            // Sorted.
  std::map<std::string, Tally> left_out;  // What may have been samples, by lowercase extension.
};

struct FolderGraph {
  std::deque<Folder> folders;  // The root is the first.
  Tally links_not_followed;
};

// Lists each folder once, and of the root's own folders only those that `top_folders` matches.
//
// A folder that two links lead to is a child of both, as it is for ImageFolder. But where links go
// in a circle, or multiply the ways to a folder beyond all reason, only its home leads to it. So
// the result has no circle, and a walk of it comes to each folder a bounded number of times.
FolderGraph explore_folders(const FileSystem& files, const FolderSearch& search,
                            const NameFilter& top_folders);

}  // namespace feedline
