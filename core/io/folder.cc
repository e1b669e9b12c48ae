// Lists the files under a folder, and says what that leaves out.
#include <map>
#include <ranges>

#include "base/accents.h"
#include "base/error.h"
#include "io/folder_graph.h"
#include "io/io_threads.h"
#include "io/listing.h"

namespace feedline {
namespace {

constexpr size_t kMostExtensionsShown = 8;

// Adds the files by folder, in the order of the folders' paths, as ImageFolder has them.
void add_files_under(const FolderGraph& graph, const Folder::Child& top, int64_t label,
                     Listing& listing) {
  // A child's path sorts after its parent's, so the first of these is always the next.
  std::map<std::string, int64_t> to_visit = {{top.name, top.folder}};
  while (!to_visit.empty()) {
    check_not_abandoned();
    const auto next = to_visit.extract(to_visit.begin());
    if (next.mapped() < 0) continue;
    const Folder& folder = graph.folders[next.mapped()];
    for (int64_t i = 0; i < folder.files.size(); ++i) {
      listing.add(path_in(next.key(), folder.files[i]), label);
    }
    for (const Folder::Child& child : folder.children) {
      to_visit.emplace(path_in(next.key(), child.name), child.folder);
    }
  }
}

// Such as "3 files (2 .heic, 1 .au), such as 'a/1.HEIC'", or "" if the filter left out no sample.
std::string describe_left_out(const FolderGraph& graph, bool counts_root) {
  Tally all;
  std::map<std::string, int64_t> counts;
  for (const Folder& folder : graph.folders | std::views::drop(counts_root ? 0 : 1)) {
    for (const auto& [extension, tally] : folder.left_out) {
      if (all.count == 0) all.first = path_in(folder.path, tally.first);
      all.count += tally.count;
      counts[extension] += tally.count;
    }
  }
  if (all.count == 0) return "";
  std::multimap<int64_t, std::string, std::greater<>> commonest;
  for (const auto& [extension, count] : counts) commonest.emplace(count, extension);
  std::vector<std::string> parts;
  for (const auto& [count, extension] : commonest | std::views::take(kMostExtensionsShown)) {
    parts.push_back(cat(count, ' ', extension.empty() ? "with no extension" : extension));
  }
  if (counts.size() > parts.size()) parts.emplace_back("and others");
  return cat(counted(all.count, "file"), " (", join(parts), "), such as '", all.first, "'");
}

// Refuses an empty listing, and warns of what a listing lacks.
void report(const FolderGraph& graph, const FolderSearch& search, const NameFilter& classes,
            const std::string& left_out, Listing& listing) {
  if (listing.labels.empty()) {
    fail(Status::kNotFound, "the folder '", search.root, "' has no files that match ",
         join(search.files.patterns, " "),
         classes.patterns.empty() ? "" : " in folders that match " + join(classes.patterns, " "),
         left_out.empty() ? "" : cat("; it has ", left_out, "; ", search.advice),
         ". Tar shards and tables have readers of their own: readers.webdataset and readers.table");
  }
  if (!left_out.empty()) {
    listing.warnings.push_back(
        cat("under '", search.root, "', left out ", left_out, "; ", search.advice));
  }
  if (const Tally& links = graph.links_not_followed; links.count > 0) {
    listing.warnings.push_back(cat("under '", search.root, "', did not follow ",
                                   counted(links.count, "link"), ", such as '", links.first,
                                   "': they lead in circles, or to the same folders over and over, "
                                   "so each of those folders is listed once"));
  }
}

}  // namespace

Listing list_classes(const FileSystem& files, const FolderSearch& search,
                     const NameFilter& classes) {
  const FolderGraph graph = explore_folders(files, search, classes);
  const Folder& root = graph.folders[0];
  const bool classes_are_chosen = !classes.patterns.empty();
  Listing listing = {.paths = {.root = search.root}};
  Tally empty_classes;
  for (const Folder::Child& child : root.children) {
    const int64_t before = listing.paths.size();
    add_files_under(graph, child, std::ssize(listing.class_names), listing);
    listing.class_names.push_back(child.name);
    if (listing.paths.size() == before) empty_classes.add(child.name);
  }
  const bool is_flat = listing.labels.empty() && !classes_are_chosen;
  if (is_flat) {
    listing.class_names.clear();
    for (int64_t i = 0; i < root.files.size(); ++i) listing.add(root.files[i], 0);
  }
  // A stray picture beside the classes is left out, as by ImageFolder, but not most of the files.
  require(root.files.size() <= listing.paths.size() || classes_are_chosen, "the folder '",
          search.root, "' has ", root.files.size(), " files of its own and ", listing.paths.size(),
          " in folders, so it is neither flat nor a folder of classes; move the one or the other, "
          "choose the classes with dir_filters=\"*\", or take all with recursive=true");
  const std::string left_out = describe_left_out(graph, is_flat);
  report(graph, search, classes, left_out, listing);
  if (is_flat || classes_are_chosen) return listing;

  if (const std::string twins = describe_accent_twins(listing.class_names); !twins.empty()) {
    listing.warnings.push_back(cat("the folder '", search.root, "' has ", twins,
                                   ", which are taken for two classes; to confirm that, give "
                                   "dir_filters=\"*\""));
  }
  if (!root.files.empty()) {
    listing.warnings.push_back(
        cat("under '", search.root, "', left out ", counted(root.files.size(), "file"),
            " beside the class folders, such as '", root.files[0],
            "'; `files` or `file_list` takes files wherever they lie, and dir_filters=\"*\" says "
            "that only the folders are meant"));
  }
  if (empty_classes.count > 0 && left_out.empty()) {
    listing.warnings.push_back(cat("under '", search.root, "', found no samples in ",
                                   counted(empty_classes.count, "class folder"), ", such as '",
                                   empty_classes.first,
                                   "'; each still takes up a label; `dir_filters` chooses the "
                                   "classes, and `file_filters` the files"));
  }
  return listing;
}

Listing list_tree(const FileSystem& files, const FolderSearch& search) {
  const FolderGraph graph = explore_folders(files, search, {});
  Listing listing = {.paths = {.root = search.root}};
  add_files_under(graph, {.name = "", .folder = 0}, 0, listing);
  report(graph, search, {}, describe_left_out(graph, true), listing);
  return listing;
}

}  // namespace feedline
