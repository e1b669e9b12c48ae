// How many samples each shard of a streamed set has, by the set's own metadata.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/paths.h"
#include "io/store.h"

namespace feedline {

// What one JSON file says. It may be a plain map from names to counts (sizes.json), timm's
// _info.json, a wids index, or TFDS's dataset_info.json.
class CountsFile {
 public:
  CountsFile() = default;
  explicit CountsFile(std::string_view json);  // Fails with kBadData unless it is JSON.

  // Of several entries with the shard's name, the one whose folders are most like its own.
  std::optional<int64_t> count_of(std::string_view path) const;

 private:
  class Parser;

  struct Split {
    std::string name;
    std::vector<int64_t> counts;
  };

  std::optional<int64_t> count_in_splits(std::string_view name) const;

  std::multimap<std::string, std::pair<std::string, int64_t>, std::less<>> by_name_;
  std::vector<Split> splits_;  // Those whose files are numbered, and not named.
};

// For each shard, its count in `sizes_file`, or if that is empty in the metadata beside it.
std::vector<std::optional<int64_t>> counts_from_metadata(const Store& store, const Paths& paths,
                                                         const std::string& sizes_file);

}  // namespace feedline
