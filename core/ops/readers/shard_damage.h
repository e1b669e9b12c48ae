// What indexing found wrong with the shards of a set.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "io/tally.h"

namespace feedline {

struct ShardDamage {
  std::optional<Error> first;
  std::vector<std::string> warnings;  // One for each shard.

  // For Source::damage.
  const Error* cause() const { return first ? &*first : nullptr; }

  // `kept` of its samples came before the damage.
  void add(const std::string& path, const Error& error, int64_t kept) {
    const std::string shard = cat("the shard '", path, "'");
    if (!first) first = error.within(shard);
    warnings.push_back(cat("left out ", shard,
                           kept == 0 ? "" : " but for its first " + counted(kept, "sample"), ": ",
                           error.what()));
  }
};

}  // namespace feedline
