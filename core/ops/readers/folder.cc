#include <fnmatch.h>

#include <algorithm>
#include <map>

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

Entries entries_of(const fs::path& folder, const NameFilter& filter) {
  std::error_code error;
  const fs::directory_iterator iterator(folder, error);
  if (error) fail_io(error, "cannot list the folder '", folder.string(), "'");
  Entries entries;
  for (const fs::directory_entry& entry : iterator) {
    std::string name = entry.path().filename();
    // Archives made on a Mac keep their hidden files in a visible folder.
    if (name.starts_with('.') || name == "__MACOSX") continue;
    if (entry.is_directory(error)) {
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

void walk(const fs::path& folder, const NameFilter& filter, std::vector<fs::path> ancestors,
          Tree& tree) {
  const fs::path real = fs::canonical(folder);
  if (std::ranges::count(ancestors, real) != 0) return;  // A link back to a folder above.
  ancestors.push_back(real);
  Entries entries = entries_of(folder, filter);
  tree[folder] = std::move(entries.files);
  for (const std::string& name : entries.folders) walk(folder / name, filter, ancestors, tree);
}

void add_files(const fs::path& folder, const std::vector<std::string>& names, int32_t label,
               Listing& listing) {
  for (const std::string& name : names) {
    listing.paths.push_back(folder / name);
    listing.labels.push_back(label);
  }
}

}  // namespace

bool NameFilter::matches(const std::string& name) const {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), case_sensitive ? 0 : FNM_CASEFOLD) == 0;
         });
}

const std::vector<std::string>& media_patterns() {
  static const std::vector<std::string> kPatterns = {
      "*.jpg", "*.jpeg", "*.jpe",  "*.jfif", "*.png", "*.bmp",  "*.tif", "*.tiff",
      "*.gif", "*.webp", "*.pnm",  "*.ppm",  "*.pgm", "*.pbm",  "*.wav", "*.flac",
      "*.ogg", "*.oga",  "*.opus", "*.mp3",  "*.aif", "*.aiff", "*.aifc"};
  return kPatterns;
}

Listing list_folder(const fs::path& root, const NameFilter& files, const NameFilter& classes) {
  const Entries top = entries_of(root, files);
  Listing listing;
  for (const std::string& name : top.folders) {
    if (!classes.matches(name)) continue;
    Tree tree;
    walk(root / name, files, {fs::canonical(root)}, tree);
    const auto label = static_cast<int32_t>(listing.class_names.size());
    for (const auto& [folder, names] : tree) add_files(folder, names, label, listing);
    listing.class_names.push_back(name);
  }
  if (listing.paths.empty() && classes.patterns.empty()) {
    listing.class_names.clear();
    add_files(root, top.files, 0, listing);
  }
  // A stray picture beside the classes is left out, as by ImageFolder, but not most of the files.
  require(top.files.size() <= listing.paths.size() || !classes.patterns.empty(), "the folder '",
          root.string(), "' has ", top.files.size(), " files of its own and ", listing.paths.size(),
          " in folders, so it is neither flat nor a folder of classes; move the one or the other, "
          "or choose the classes with dir_filters=\"*\"");
  if (listing.paths.empty()) {
    fail(Status::kNotFound, "the folder '", root.string(), "' has no files that match ",
         join(files.patterns, " "),
         classes.patterns.empty() ? "" : " in folders that match " + join(classes.patterns, " "));
  }
  return listing;
}

}  // namespace feedline
