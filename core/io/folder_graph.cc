#include "io/folder_graph.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/text.h"
#include "base/urls.h"
#include "io/abandoning.h"

namespace feedline {
namespace {

// Each link adds one way to a folder, unless links lead to links: then the ways multiply. This many
// are allowed beyond the number of links.
constexpr int64_t kMostMultipliedWays = 1000;

constexpr int64_t kMostListedAtOnce = 256;

std::string extension_of(const std::string& name) {
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : to_lower(name.substr(dot));
}

class Explorer {
 public:
  Explorer(const FileSystem& files, const FolderSearch& search, const NameFilter& top_folders)
      : files_(files), search_(search), top_folders_(top_folders) {}

  // A link waits until all that can be reached without it is known, so that a folder's home is its
  // own place if that is under the root.
  std::deque<Folder> explore() {
    const std::string real_root = files_.real_path(search_.root);
    places_[real_root] = 0;
    folders_.emplace_back();
    read(0, real_root);
    while (!ways_.empty()) {
      const Way way = std::move(ways_.front());
      ways_.pop_front();
      const auto [known, is_new] = places_.try_emplace(way.real_path, std::ssize(folders_));
      Folder::Child& child = folders_[way.parent].children[way.child];
      child.folder = known->second;
      child.is_home = is_new;
      if (!is_new) continue;
      folders_.push_back({path_in(folders_[way.parent].path, child.name), way.parent});
      read(child.folder, way.real_path);
    }
    return std::move(folders_);
  }

 private:
  struct Way {
    int64_t parent;
    size_t child;
    std::string real_path;
  };

  void read(int64_t place, const std::string& real_path) {
    Folder& folder = folders_[place];
    const std::string path = place == 0 ? search_.root : path_in(search_.root, folder.path);
    std::vector<FolderEntry> entries = is_url(path) ? list_remote(real_path) : files_.list(path);
    std::ranges::sort(entries, {}, &FolderEntry::name);
    int64_t real_children = 0;
    for (const auto& [name, known_kind] : entries) {
      // Archives made on a Mac keep their hidden files in a visible folder.
      if (name.starts_with('.') || name == "__MACOSX") continue;
      // A broken link counts as a file, to be reported when it is read.
      if ((known_kind ? *known_kind : files_.kind_of(path_in(path, name))) != PathKind::kFolder) {
        add_file(folder, name);
      } else if (place != 0 || top_folders_.matches(name)) {
        const std::string in_place = path_in(real_path, name);
        Way way = {place, folder.children.size(),
                   known_kind ? in_place : files_.real_path(path_in(path, name))};
        const bool is_link = way.real_path != in_place;
        ways_.insert(is_link ? ways_.end() : ways_.begin() + real_children++, std::move(way));
        folder.children.push_back({name});
      }
    }
  }

  // A listing is a request, so the folders that come next are listed along with this one.
  std::vector<FolderEntry> list_remote(const std::string& path) {
    if (!listed_.contains(path)) {
      const int threads = std::max(files_.calls_at_once(), 1);
      std::vector<std::string> paths = {path};
      for (const Way& way : ways_) {
        if (std::ssize(paths) == kMostListedAtOnce) break;
        if (!listed_.contains(way.real_path)) paths.push_back(way.real_path);
      }
      std::vector<std::vector<FolderEntry>> lists(paths.size());
      call_in_parallel(std::ssize(paths), threads,
                       [&](int64_t i) { lists[i] = files_.list(paths[i]); });
      for (size_t i = 0; i < paths.size(); ++i) listed_[paths[i]] = std::move(lists[i]);
    }
    return std::move(listed_.extract(path).mapped());
  }

  void add_file(Folder& folder, const std::string& name) const {
    if (search_.files.matches(name)) {
      folder.files.push_back(name);
    } else if (search_.may_be_sample != nullptr && search_.may_be_sample(name)) {
      folder.left_out[extension_of(name)].add(name);
    }
  }

  const FileSystem& files_;
  const FolderSearch& search_;
  const NameFilter& top_folders_;
  std::deque<Folder> folders_;
  std::unordered_map<std::string, int64_t> places_;  // By real path.
  std::deque<Way> ways_;                             // Not yet taken.
  std::unordered_map<std::string, std::vector<FolderEntry>> listed_;
};

// Closes each way that is not a home and of which `should_close(from, to)` holds.
template <class Predicate>
void close_ways(FolderGraph& graph, const Predicate& should_close) {
  for (int64_t from = 0; from < std::ssize(graph.folders); ++from) {
    for (Folder::Child& child : graph.folders[from].children) {
      if (child.is_home || child.folder < 0 || !should_close(from, child.folder)) continue;
      child.folder = -1;
      graph.links_not_followed.add(path_in(graph.folders[from].path, child.name));
    }
  }
}

// The folders from which no way leads into a circle, each after all of its children.
std::vector<int64_t> children_first(const std::deque<Folder>& folders) {
  std::vector<std::vector<int64_t>> parents(folders.size());
  std::vector<int64_t> children_to_come(folders.size());
  std::vector<int64_t> order;
  for (int64_t i = 0; i < std::ssize(folders); ++i) {
    for (const Folder::Child& child : folders[i].children) {
      if (child.folder < 0) continue;
      parents[child.folder].push_back(i);
      ++children_to_come[i];
    }
    if (children_to_come[i] == 0) order.push_back(i);
  }
  for (size_t k = 0; k < order.size(); ++k) {
    for (const int64_t parent : parents[order[k]]) {
      if (--children_to_come[parent] == 0) order.push_back(parent);
    }
  }
  return order;
}

// There must be no circle.
bool ways_multiply(const std::deque<Folder>& folders) {
  int64_t most = kMostMultipliedWays;
  for (const Folder& folder : folders) {
    most += std::ranges::count(folder.children, false, &Folder::Child::is_home);
  }
  std::vector<int64_t> ways(folders.size());
  ways[0] = 1;
  const std::vector<int64_t> order = children_first(folders);
  for (const int64_t i : std::views::reverse(order)) {
    if (ways[i] > most) return true;
    for (const Folder::Child& child : folders[i].children) {
      if (child.folder >= 0) ways[child.folder] += ways[i];
    }
  }
  return false;
}

}  // namespace

FolderGraph explore_folders(const FileSystem& files, const FolderSearch& search,
                            const NameFilter& top_folders) {
  FolderGraph graph = {Explorer(files, search, top_folders).explore()};
  // Links back to a folder above go first, as most circles are nothing more.
  close_ways(graph, [&](int64_t from, int64_t to) {
    while (from > to) from = graph.folders[from].parent;
    return from == to;
  });
  std::vector<bool> leads_into_circle(graph.folders.size(), true);
  for (const int64_t i : children_first(graph.folders)) leads_into_circle[i] = false;
  close_ways(graph, [&](int64_t, int64_t to) -> bool { return leads_into_circle[to]; });
  if (ways_multiply(graph.folders)) close_ways(graph, [](int64_t, int64_t) { return true; });
  return graph;
}

}  // namespace feedline
