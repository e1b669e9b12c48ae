// The samples of one WebDataset shard, and where their components lie.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "ops/readers/names.h"
#include "ops/readers/tar.h"

namespace feedline {

enum class IfMissing : uint8_t { kEmpty, kSkip, kError };

// The members that a reader wants.
struct Components {
  std::vector<std::string> extensions;  // For each output, its choices with ';' between them.
  bool case_sensitive = true;
  IfMissing if_missing = IfMissing::kEmpty;
};

struct ShardIndex {
  int64_t file_size = 0;
  Names keys;                   // Of the samples: their members' names up to the extension.
  std::vector<Extent> extents;  // For each sample, one for each output.
  std::set<std::string> extensions_seen;  // The first few, for messages.
};

ShardIndex index_shard(const std::string& path, const Components& wanted);

}  // namespace feedline
