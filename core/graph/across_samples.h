// Which nodes make a sample from other samples of its batch.
#pragma once

#include <algorithm>

#include "graph/graph.h"

namespace feedline {

// An operator that is told its other samples by the argument `in_ids` reads none without it.
inline bool reads_across_samples(const Node& node) {
  constexpr const char* kOthers = "in_ids";
  if (!node.schema->mixes_samples) return false;
  return node.args.has(kOthers) || node.per_sample.contains(kOthers) ||
         std::ranges::count(node.schema->arguments, kOthers, &ArgSpec::name) == 0;
}

}  // namespace feedline
