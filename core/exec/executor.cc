#include "exec/executor.h"

#include <algorithm>

#include "data/copy.h"
#include "device/affinity.h"

namespace feedline {
namespace {

bool needs_host_data(const PlannedNode& planned) {
  return planned.runs_on_host || !planned.node.per_sample.empty() ||
         std::ranges::any_of(planned.node.schema->inputs, &InputSpec::on_host);
}

// The lanes of a GPU pipeline do much in short stretches, and each time that one wakes to find no
// free core, its stream runs dry.
int reserve_of(const Plan& plan) {
  if (!plan.uses_gpu) return 0;
  const int cores = usable_cores();
  const int for_lanes = std::min(plan.options.prefetch_queue_depth, cores / 4);
  return std::max(plan.options.num_threads - (cores - for_lanes), 0);
}

}  // namespace

Executor::Executor(const Graph& graph) : plan_(make_plan(graph)), readers_(plan_.options) {
  for (const Node& node : graph.nodes()) add_to_fingerprint(node, fingerprint_);
  for (const PlannedNode& planned : plan_.nodes) {
    add_to_description(planned.node, reader_of_node_.emplace_back(open_reader(planned.node)));
    statistics_.add_node(planned.node.name, planned);
    works_on_host_ = works_on_host_ || needs_host_data(planned);
  }
  std::vector<std::string> names;
  names.reserve(plan_.outputs.size());
  for (const GraphOutput& output : plan_.outputs) names.push_back(output.name);
  learn_outputs(std::move(names));

  const Options& options = plan_.options;
  if (plan_.uses_gpu || (options.debug && options.set_affinity && gpu_count() > 0)) {
    learn_gpu(Gpu::open(options.device_id));
    gpu_->pool(MemoryKind::kDevice);  // The first call is slow, so it is made now.
    if (options.set_affinity) prepare_thread_ = bind_near(*gpu_);
  }
  threads_.emplace(options.num_threads, prepare_thread_, reserve_of(plan_));
}

Description& Executor::new_description() {
  const auto copy = std::make_shared<Description>(*description_);
  description_ = copy;
  return *copy;
}

void Executor::add_to_description(const Node& node, const std::shared_ptr<const Reader>& reader) {
  if (is_external_input(*node.schema)) new_description().inputs.push_back(node.name);
  if (!reader) return;
  readers_.add(node, reader);
  Description& description = new_description();
  description.shard = readers_.shard();
  description.classes.assign(readers_.class_names().begin(), readers_.class_names().end());
}

void Executor::learn_node(const Node& node, const std::shared_ptr<const Reader>& reader) {
  add_to_description(node, reader);
  add_to_fingerprint(node, fingerprint_);
}

void Executor::learn_gpu(std::shared_ptr<Gpu> gpu) {
  Description& description = new_description();
  description.device_id = gpu->id();
  description.device_name = gpu->name();
  gpu_ = std::move(gpu);
}

void Executor::learn_outputs(std::vector<std::string> names) {
  new_description().outputs = std::move(names);
}

NodeEnvironment Executor::environment(const Step& step, Work& work) {
  return environment_of(step, work, *threads_, plan_.options.skip_bad_samples);
}

Outputs Executor::run(const Step& step, const std::vector<Feed>& feeds, cudaStream_t stream,
                      const CancelFlag& cancelled) {
  const ProfilerRange range("iteration");
  check_sizes(step, feeds, description_->shard.has_value());
  Work work(gpu_, stream, &statistics_.traffic, &cancelled);
  NodeEnvironment env = environment(step, work);
  Values values = run_nodes(step, feeds, env, cancelled);

  Taken taken;
  for (const Feed& feed : feeds) {
    if (feed.in_place) taken.insert(feed.batch.buffer().get());
  }
  std::vector<Batch> results;
  results.reserve(plan_.outputs.size());
  for (const auto& [name, port] : plan_.outputs) {
    results.push_back(values[port.node].at(port.output).on(plan_.nodes[port.node].device, work));
  }
  return collect(step, std::move(results), std::move(taken), env);
}

Executor::Values Executor::run_nodes(const Step& step, const std::vector<Feed>& feeds,
                                     NodeEnvironment& env, const CancelFlag& cancelled) {
  Values values(plan_.nodes.size());
  const auto operand_at = [&](Port port) { return &values[port.node].at(port.output); };
  for (const int i : plan_.order) {
    check_not_cancelled(cancelled);
    const PlannedNode& planned = plan_.nodes[i];
    Statistics::NodeRun timing(statistics_, i, env.work);
    NodeResult result;
    if (is_external_input(*planned.node.schema)) {
      result.outputs.push_back(operand_of(feeds[planned.input].batch, planned.device, env.work));
    } else {
      NodeInputs inputs = inputs_of(planned.node, reader_of_node_[i].get(), step, operand_at);
      if (planned.node.schema->heeds_demand) inputs.demand = demand_on(planned, values, env);
      result = run_node(planned, inputs, env);
    }
    values[i] = std::move(result.outputs);
    for (const Port port : planned.last_reads) operand_at(port)->drop();
    env.work.recycle();
    timing.finish(result.counters);
  }
  return values;
}

Demand Executor::demand_on(const PlannedNode& maker, Values& values, NodeEnvironment& env) const {
  if (!maker.window_reader) return {};
  const PlannedNode& reader = plan_.nodes[*maker.window_reader];
  NodeInputs inputs = {.demand = demand_on(reader, values, env)};
  for (const auto& [name, port] : reader.node.per_sample) {
    inputs.per_sample.emplace(name, &values[port.node].at(port.output));
  }
  return demand_of(reader, inputs, env);
}

Identity identity_of(const Executor& executor) {
  const std::optional<Shard>& shard = executor.description()->shard;
  return {executor.graph_fingerprint(), executor.readers().fingerprint(),
          shard ? shard->data_set_size : 0};
}

void check_sizes(const Step& step, const std::vector<Feed>& feeds, bool has_reader) {
  for (const Feed& feed : feeds) {
    if (feed.batch.size() == std::ssize(step.samples)) continue;
    fail(Status::kInvalidArgument, "input '", feed.input->name, "' was fed ", feed.batch.size(),
         " samples, but ",
         has_reader ? "the readers give " : "input '" + feeds[0].input->name + "' was fed ",
         step.samples.size());
  }
}

Operand operand_of(const Batch& fed, Device device, Work& work) {
  const std::shared_ptr<Gpu>& owner = fed.buffer()->gpu();
  if (fed.device() == Device::kGpu && !work.gpu()) {
    // GPU memory, fed in place to a pipeline that has no stream of its own.
    if (fed.ready) work.wait_for(*fed.ready);
    Work download(owner, owner->blocking_copy_stream(), work.traffic());
    return Operand(copy_of(fed, MemoryKind::kPageable, download));
  }
  Operand operand(fed);
  operand.on(device, work);
  return operand;
}

}  // namespace feedline
