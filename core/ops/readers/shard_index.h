// The samples of one WebDataset shard, and where their components lie.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "io/names.h"
#include "io/tally.h"
#include "io/tar.h"

namespace feedline {

enum class IfMissing : uint8_t { kEmpty, kSkip, kError };

// The members that a reader wants.
struct Components {
  std::vector<std::string> extensions;  // For each output, its choices with ';' between them.
  bool case_sensitive = true;
  IfMissing if_missing = IfMissing::kEmpty;
};

struct ShardIndex {
  FileVersion version;
  Names keys;                   // Of the samples: their members' names up to the extension.
  std::vector<Extent> extents;  // For each sample, one for each output.

  // For messages.
  std::set<std::string> extensions_seen;  // The first few.
  Tally other_case;  // Members that an output would take, but for the case of their extension.
  Tally links;       // Members that an output would take, but that are links with no content.
  Tally metadata;    // Samples with a name like __meta__ that lack a component.
  Tally incomplete;  // The other samples that lack a component.
  std::set<std::string> lacking;  // The values of `ext` that those lack.
};

ShardIndex index_shard(const File& file, const Components& wanted);

// Whether the two have the same samples in the same places.
bool same_layout(const ShardIndex& a, const ShardIndex& b);

}  // namespace feedline
