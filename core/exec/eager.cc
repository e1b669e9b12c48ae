#include "exec/eager.h"

#include <deque>
#include <map>

#include "base/process.h"
#include "device/affinity.h"
#include "device/profiling.h"

namespace feedline {
namespace {

constexpr size_t kMostPools = 4;
constexpr int64_t kLargestBacklog = int64_t{4} << 30;
constexpr int64_t kLeastBytesInBacklog = 1 << 20;

// What all eager calls share. None of it holds a GPU's memory pools.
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

}  // namespace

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

Step EagerOp::choose_step(std::span<const Batch> inputs, const CallContext& context) {
  const Reader* reader = op_->reader().get();
  require(!inputs.empty() || context.batch_size > 0, op_->node().label(),
          ": it has no input, so it needs a batch_size");
  const int64_t size = inputs.empty() ? context.batch_size : inputs[0].size();
  const int64_t full_size = context.batch_size > 0 ? context.batch_size : size;
  std::optional<Shard> shard;
  Seeds seeds = {.draws = context.seed};
  if (reader != nullptr) {
    shard = reader->shard(full_size, LastBatch::kPartial);
    seeds.shuffle = reader->sampler().seed_for(context.seed);
  }
  Schedule schedule(full_size, reader != nullptr && reader->pads(), shard, seeds);
  const std::scoped_lock lock(mutex_);
  if (!context.step) {
    if (context.epoch > next_.epoch) next_ = {context.epoch};
    schedule.move_to(next_);
  } else if (shard && *context.step >= shard->steps()) {
    fail(Status::kEnd, op_->node().label(), ": an epoch has only ", shard->steps(), " steps");
  } else {
    const int64_t offset = *context.step * full_size * (shard ? shard->count : 1);
    schedule.move_to({context.epoch, *context.step, offset});
  }
  Step step = schedule.next(Schedule::Fed{size, false});
  if (!context.step) next_ = schedule.position();
  if (step.padded_size > 0) step.samples.resize(step.padded_size, int64_t{step.samples.back()});
  return step;
}

std::vector<Batch> EagerOp::run(std::span<const Batch> inputs, const CallContext& context) {
  const Node& node = op_->node();
  require(!is_external_input(*node.schema), node.label(),
          ": only a pipeline can be fed; give an eager call the batch itself");
  const ProfilerRange range(node.schema->name.c_str());
  const PlannedNode& planned = op_->placed(inputs);
  std::shared_ptr<Gpu> gpu = gpu_of(inputs, nullptr);
  if (!gpu && planned.device == Device::kGpu) gpu = Gpu::open(context.device_id);
  if (gpu) Reclaimer::instance().linger(gpu);
  if (gpu && context.stream) check_usable(*context.stream, *gpu);

  const Step step = choose_step(inputs, context);
  const std::shared_ptr<ThreadPool> pool = shared_pool(context.num_threads);
  Work work(gpu, gpu && context.stream ? *context.stream : shared_stream(gpu));
  NodeEnvironment env = environment_of(step, work, *pool, false);
  env.first_ordinal = context.ordinal;
  NodeResult result = op_->run(planned, inputs, step, env);
  Outputs outputs = finish_call(result, planned.device, inputs, work);
  limit_backlog(outputs);
  return std::move(outputs.batches);
}

}  // namespace feedline
