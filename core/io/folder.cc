// Lists the files under a folder.
#include <dirent.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.h"
#include "ops/readers/listing.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

// Sorted names.
struct Entries {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

// Not by fs::directory_iterator, which ends the process if it runs out of memory.
Entries entries_of(const std::string& folder, const NameFilter& filter) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  const auto next = [&] {
    if (listing) errno = 0;
    const dirent* entry = listing ? readdir(listing.get()) : nullptr;
    if (entry != nullptr || errno == 0) return entry;
    fail_io({errno, std::generic_category()}, "cannot list the folder '", folder, "'");
  };
  Entries entries;
  while (const dirent* entry = next()) {
    std::string name = entry->d_name;
    // Archives made on a Mac keep their hidden files in a visible folder.
    if (name.starts_with('.') || name == "__MACOSX") continue;
    std::error_code unreadable;  // Such a link counts as a file, to be reported when it is read.
    const bool ask = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
    if (ask ? fs::is_directory(path_in(folder, name), unreadable) : entry->d_type == DT_DIR) {
      entries.folders.push_back(std::move(name));
    } else if (filter.matches(name)) {
      entries.files.push_back(std::move(name));
    }
  }
  std::ranges::sort(entries.files);
  std::ranges::sort(entries.folders);
  return entries;
}

// The files by folder, in the order of the folders' paths, as ImageFolder has them.
using Tree = std::map<std::string, std::vector<std::string>>;

// `folder`, like the tree's keys, is relative to the root.
void walk(const std::string& root, const std::string& folder, const NameFilter& filter,
          std::vector<fs::path> ancestors, Tree& tree) {
  const std::string path = folder.empty() ? root : path_in(root, folder);
  Entries entries = entries_of(path, filter);
  const fs::path real = fs::canonical(path);
  if (std::ranges::count(ancestors, real) != 0) return;  // A link back to a folder above.
  ancestors.push_back(real);
  tree[folder] = std::move(entries.files);
  for (const std::string& name : entries.folders) {
    walk(root, path_in(folder, name), filter, ancestors, tree);
  }
}

void add_files_under(const std::string& folder, const NameFilter& filter,
                     const std::vector<fs::path>& ancestors, int64_t label, Listing& listing) {
  Tree tree;
  walk(listing.paths.root, folder, filter, ancestors, tree);
  for (const auto& [path, names] : tree) {
    for (const std::string& name : names) listing.add(path_in(path, name), label);
  }
}

void require_files(const Listing& listing, const NameFilter& files, const NameFilter& classes) {
  if (!listing.labels.empty()) return;
  fail(Status::kNotFound, "the folder '", listing.paths.root, "' has no files that match ",
       join(files.patterns, " "),
       classes.patterns.empty() ? "" : " in folders that match " + join(classes.patterns, " "));
}

}  // namespace

Listing list_classes(const std::string& root, const NameFilter& files, const NameFilter& classes) {
  const Entries top = entries_of(root, files);
  Listing listing = {.paths = {.root = root}};
  for (const std::string& name : top.folders) {
    if (!classes.matches(name)) continue;
    add_files_under(name, files, {fs::canonical(root)}, std::ssize(listing.class_names), listing);
    listing.class_names.push_back(name);
  }
  if (listing.labels.empty() && classes.patterns.empty()) {
    listing.class_names.clear();
    for (const std::string& name : top.files) listing.add(name, 0);
  }
  // A stray picture beside the classes is left out, as by ImageFolder, but not most of the files.
  require(top.files.size() <= listing.labels.size() || !classes.patterns.empty(), "the folder '",
          root, "' has ", top.files.size(), " files of its own and ", listing.labels.size(),
          " in folders, so it is neither flat nor a folder of classes; move the one or the other, "
          "or choose the classes with dir_filters=\"*\"");
  require_files(listing, files, classes);
  return listing;
}

Listing list_tree(const std::string& root, const NameFilter& files) {
  Listing listing = {.paths = {.root = root}};
  add_files_under("", files, {}, 0, listing);
  require_files(listing, files, {});
  return listing;
}

}  // namespace feedline
