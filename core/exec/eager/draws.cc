#include "exec/eager/draws.h"

#include "base/process.h"

namespace feedline {

int64_t Draws::count(const Op& op) {
  const std::scoped_lock lock(fork_safe_mutex());
  // Independent readers are counted apart, so that calling one changes no other call's draws.
  if (op.reader()) return calls_with_own_seed_["independent readers"]++;
  if (op.node().args.flag("repeat_draws")) return latest_;
  int64_t& calls = op.own_seed_key().empty() ? calls_ : calls_with_own_seed_[op.own_seed_key()];
  return latest_ = calls++;
}

}  // namespace feedline
