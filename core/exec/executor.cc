#include "exec/executor.h"

#include <algorithm>
#include <set>

#include "data/copy.h"
#include "device/affinity.h"

namespace feedline {
namespace {

std::shared_ptr<Gpu> open_gpu(const Plan& plan) {
  if (!plan.uses_gpu) return nullptr;
  auto gpu = Gpu::open(plan.options.device_id);
  gpu->pool(MemoryKind::kDevice);  // The first call is slow, so it is made now.
  return gpu;
}

bool needs_host_data(const PlannedNode& planned) {
  return planned.runs_on_host || !planned.node.per_sample.empty() ||
         std::ranges::any_of(planned.node.schema->inputs, &InputSpec::on_host);
}

// The feed where its node's consumers expect it.
Operand operand_of(const Feed& feed, Device device, Work& work) {
  const std::shared_ptr<Gpu>& owner = feed.batch.buffer()->gpu();
  if (feed.batch.device() == Device::kGpu && !work.gpu()) {
    // GPU memory, fed in place to a pipeline that has no stream of its own.
    if (feed.batch.ready) work.wait_for(*feed.batch.ready);
    Work download(owner, owner->blocking_copy_stream(), work.traffic());
    return Operand(copy_of(feed.batch, MemoryKind::kPageable, download));
  }
  Operand operand(feed.batch);
  operand.on(device, work);
  return operand;
}

}  // namespace

Executor::Executor(Plan plan)
    : plan_(std::move(plan)),
      readers_(plan_),
      gpu_(open_gpu(plan_)),
      prepare_thread_(gpu_ && plan_.options.set_affinity ? bind_near(*gpu_) : [] {}),
      threads_(plan_.options.num_threads, prepare_thread_),
      statistics_(plan_),
      works_on_host_(std::ranges::any_of(plan_.nodes, needs_host_data)) {}

Outputs Executor::run(const Step& step, const std::vector<Feed>& feeds, cudaStream_t stream,
                      const CancelFlag& cancelled) {
  check_sizes(step, feeds);
  Work work(gpu_, stream, &statistics_.traffic, &cancelled);
  NodeEnvironment env = {
      .work = work,
      .pool = threads_,
      .seed = plan_.options.seed,
      .epoch = step.position.epoch,
      .skip_bad_samples = plan_.options.skip_bad_samples,
      .slots = {step.samples, std::vector<std::optional<Error>>(step.samples.size())},
  };
  Values values = run_nodes(step, feeds, env, cancelled);
  Outputs outputs = collect(step, feeds, values, env);
  const EventPtr done = work.finish();
  for (Batch& batch : outputs.batches) {
    if (batch.device() == Device::kGpu) batch.ready = done;
  }
  statistics_.skipped_samples += std::ssize(outputs.skipped);
  return outputs;
}

void Executor::check_sizes(const Step& step, const std::vector<Feed>& feeds) const {
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].batch.size() == std::ssize(step.samples)) continue;
    fail(Status::kInvalidArgument, "input '", plan_.inputs[i].name, "' was fed ",
         feeds[i].batch.size(), " samples, but ",
         shard() ? "the readers give " : "input '" + plan_.inputs[0].name + "' was fed ",
         step.samples.size());
  }
}

Executor::Values Executor::run_nodes(const Step& step, const std::vector<Feed>& feeds,
                                     NodeEnvironment& env, const CancelFlag& cancelled) {
  Values values(plan_.nodes.size());
  const auto operand_at = [&](Port port) { return &values[port.node].at(port.output); };
  auto next_feed = feeds.begin();
  for (size_t i = 0; i < plan_.nodes.size(); ++i) {
    check_not_cancelled(cancelled);
    const auto start = std::chrono::steady_clock::now();
    const PlannedNode& planned = plan_.nodes[i];
    NodeResult result;
    if (is_external_input(*planned.node.schema)) {
      result.outputs.push_back(operand_of(*next_feed++, planned.device, env.work));
    } else {
      NodeInputs inputs = {.source = readers_.source_of(i)};
      if (inputs.source != nullptr) inputs.indices = readers_.indices_of(step);
      for (const Port port : planned.node.inputs) inputs.operands.push_back(operand_at(port));
      for (const auto& [name, port] : planned.node.per_sample) {
        inputs.per_sample.emplace(name, operand_at(port));
      }
      result = run_node(planned, inputs, env);
    }
    values[i] = std::move(result.outputs);
    statistics_.add_node_run(i, std::chrono::steady_clock::now() - start, result.counters);
  }
  return values;
}

// Leaves out the failed samples, adds the padding, and gives each output memory of its own.
Outputs Executor::collect(const Step& step, const std::vector<Feed>& feeds, Values& values,
                          NodeEnvironment& env) const {
  Outputs outputs = {.position = step.position, .last_in_epoch = step.last_in_epoch};
  std::vector<int64_t> kept;
  for (int64_t i = 0; i < std::ssize(step.samples); ++i) {
    if (!env.skipped.contains(i)) {
      kept.push_back(i);
    } else if (!step.only_padding) {
      outputs.skipped.push_back(env.skipped.at(i));
    }
  }
  if (!kept.empty() && step.padded_size > 0) {
    outputs.padding = step.padded_size - (step.only_padding ? 0 : std::ssize(kept));
    kept.resize(step.padded_size, int64_t{kept.back()});
  }
  const bool unchanged = env.skipped.empty() && kept.size() == step.samples.size();

  std::set<const Buffer*> taken;
  for (const Feed& feed : feeds) {
    if (feed.in_place) taken.insert(feed.batch.buffer().get());
  }
  for (const GraphOutput& output : plan_.outputs) {
    const Device device = plan_.nodes[output.port.node].device;
    const Batch& batch = values[output.port.node].at(output.port.output).on(device, env.work);
    // Never pinned: a framework would upload that asynchronously, unknown to us, and drop it.
    const MemoryKind kind = device == Device::kGpu ? MemoryKind::kDevice : MemoryKind::kPageable;
    if (unchanged && batch.kind() == kind && batch.packed() &&
        taken.insert(batch.buffer().get()).second) {
      outputs.batches.push_back(batch);
    } else {
      outputs.batches.push_back(copy_of(batch.select(kept), kind, env.work));
    }
  }
  return outputs;
}

}  // namespace feedline
