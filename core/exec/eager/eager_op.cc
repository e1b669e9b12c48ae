#include "exec/eager/eager_op.h"

#include "base/outage.h"
#include "device/profiling.h"
#include "device/reclaimer.h"
#include "exec/damaged_sets.h"
#include "exec/eager/shared.h"

namespace feedline {

Step EagerOp::choose_step(std::span<const Batch> inputs, const CallContext& context) {
  const Reader* reader = op_->reader().get();
  check_undamaged(reader, Skipping::kNone);
  require(!inputs.empty() || context.batch_size > 0, op_->node().label(),
          ": it has no input, so it needs a batch_size");
  const int64_t size = inputs.empty() ? context.batch_size : inputs[0].size();
  const int64_t full_size = context.batch_size > 0 ? context.batch_size : size;
  std::optional<Share> share;
  Seeds seeds = {.draws = context.seed};
  if (reader != nullptr && !reader->is_independent()) {
    share = reader->share(full_size, LastBatch::kPartial);
    seeds.shuffle = reader->seed_for(context.seed);
  }
  Schedule schedule(full_size, reader != nullptr && reader->pads(), share, seeds);
  const std::scoped_lock lock(mutex_);
  if (!context.step) {
    if (context.epoch > next_.epoch) next_ = {context.epoch};
    schedule.move_to(next_);
  } else if (share && *context.step >= share->steps()) {
    fail(Status::kEnd, op_->node().label(), ": an epoch has only ", share->steps(), " steps");
  } else {
    const int64_t offset = *context.step * full_size * (share ? share->num_ranks : 1);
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
  try {
    const std::shared_ptr<ThreadPool> pool = shared_pool(context.num_threads);
    Work work(gpu, gpu && context.stream ? *context.stream : shared_stream(gpu));
    NodeEnvironment env = environment_of(step, work, *pool, Warnings::of_process(), Skipping::kNone,
                                         context.max_pixels);
    env.first_ordinal = context.ordinal;
    report_warnings(planned, op_->reader().get(), env.warnings);
    NodeResult result = op_->run(planned, inputs, step, env);
    Outputs outputs = finish_call(result, planned, inputs, work);
    limit_backlog(outputs);
    return std::move(outputs.batches);
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    const bool stays = error.status() == Status::kInterrupted || error.status() == kOutage;
    if (stays && !context.step) next_ = step.position;
    throw;
  }
}

}  // namespace feedline
