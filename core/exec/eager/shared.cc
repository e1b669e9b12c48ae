#include "exec/eager/shared.h"

#include <deque>
#include <map>
#include <mutex>

#include "base/process.h"
#include "device/affinity.h"

namespace feedline {
namespace {

constexpr size_t kMostPools = 4;
constexpr int64_t kLargestBacklog = int64_t{4} << 30;
constexpr int64_t kLeastBytesInBacklog = 1 << 20;

// None of it holds a GPU's memory pools.
struct Shared {
  struct Pending {
    std::weak_ptr<const Event> done;  // Memory holds its event for as long as it is in use.
    int64_t bytes;
  };

  std::mutex mutex;
  int default_threads = usable_cores();
  std::deque<std::shared_ptr<ThreadPool>> pools;  // Of the sizes asked for most lately.
  std::map<int, Stream> streams;
  std::deque<Pending> backlog;
  int64_t backlog_bytes = 0;
};

}  // namespace

std::shared_ptr<ThreadPool> shared_pool(int size) {
  auto& shared = per_process<Shared>();
  if (size == 0) size = shared.default_threads;
  const std::scoped_lock lock(shared.mutex);
  for (const auto& pool : shared.pools) {
    if (pool->size() == size) return pool;
  }
  if (shared.pools.size() == kMostPools) shared.pools.pop_front();
  return shared.pools.emplace_back(std::make_shared<ThreadPool>(size));
}

cudaStream_t shared_stream(const std::shared_ptr<Gpu>& gpu) {
  if (!gpu) return nullptr;
  auto& shared = per_process<Shared>();
  const std::scoped_lock lock(shared.mutex);
  return shared.streams.try_emplace(gpu->id(), gpu->context()).first->second.get();
}

void limit_backlog(const Outputs& outputs) {
  int64_t bytes = 0;
  for (const Batch& batch : outputs.batches) bytes += batch.total_bytes();
  if (!outputs.done || bytes < kLeastBytesInBacklog) return;
  auto& shared = per_process<Shared>();
  std::vector<EventPtr> overdue;
  std::unique_lock lock(shared.mutex);
  for (; shared.backlog_bytes > kLargestBacklog; shared.backlog.pop_front()) {
    overdue.push_back(shared.backlog.front().done.lock());
    shared.backlog_bytes -= shared.backlog.front().bytes;
  }
  shared.backlog.push_back({outputs.done, bytes});
  shared.backlog_bytes += bytes;
  lock.unlock();
  for (const EventPtr& event : overdue) {
    if (event) event->wait();
  }
}

}  // namespace feedline
