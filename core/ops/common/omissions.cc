#include "ops/common/omissions.h"

#include <set>

namespace feedline {

std::string name_of_file(const RunContext& ctx, int64_t sample) {
  const Origins& origins = ctx.input().origins;
  return origins ? (*origins)[sample].name : cat("sample ", sample);
}

void warn_of_omissions(const RunContext& ctx, std::span<const Omission> omissions) {
  std::set<Omission> seen;
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (omissions[i] == Omission::kNone || ctx.failed(i) || !seen.insert(omissions[i]).second) {
      continue;
    }
    const char* what = describe(omissions[i]);
    ctx.warn(what, cat(name_of_file(ctx, i), " ", what, ". Further such files are not reported"));
  }
}

}  // namespace feedline
