#include "exec/exit.h"

#include <cstdlib>
#include <mutex>
#include <set>

#include "base/process.h"
#include "exec/pipeline.h"

namespace feedline {
namespace {

struct LivePipelines {
  std::mutex mutex;
  std::set<Pipeline*> all;
  std::set<bool> handlers;
};

void stop_all() {
  auto* live = per_process_if_made<LivePipelines>();
  if (live == nullptr) return;
  const std::scoped_lock lock(live->mutex);
  for (Pipeline* pipeline : live->all) pipeline->cancel();
  for (Pipeline* pipeline : live->all) pipeline->stop();
}

}  // namespace

void stop_at_exit(Pipeline& pipeline, bool uses_gpu) {
  auto& live = per_process<LivePipelines>();
  const std::scoped_lock lock(live.mutex);
  // Exit handlers run last first, so ours is registered again once CUDA has registered its own.
  if (live.handlers.insert(uses_gpu).second) std::atexit(stop_all);
  live.all.insert(&pipeline);  // Last, as a pipeline that fails to be made is never forgotten.
}

void stop_before_present_exit_handlers() { std::atexit(stop_all); }

void forget_at_exit(Pipeline& pipeline) {
  auto& live = per_process<LivePipelines>();
  const std::scoped_lock lock(live.mutex);
  live.all.erase(&pipeline);
}

}  // namespace feedline
