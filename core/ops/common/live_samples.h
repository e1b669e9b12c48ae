// The samples that an operator which reads across samples may use.
#pragma once

#include <vector>

#include "op/run_context.h"

namespace feedline {

// The slots, in order, of the samples that have neither failed nor been left out of the branch.
inline std::vector<int64_t> live_samples(RunContext& ctx) {
  std::vector<int64_t> live;
  live.reserve(ctx.size());
  ctx.for_each_sample([&](int64_t i) { live.push_back(i); });
  return live;
}

}  // namespace feedline
