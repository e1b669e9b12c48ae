#include "exec/executor.h"

#include <algorithm>
#include <numeric>

#include "data/copy.h"
#include "exec/damaged_sets.h"
#include "exec/numbers_as_text.h"
#include "graph/host_function.h"

namespace feedline {
namespace {

bool needs_host_data(const PlannedNode& planned) {
  return planned.runs_on_host || !planned.node.per_sample.empty() ||
         std::ranges::any_of(planned.node.schema->inputs, &InputSpec::on_host);
}

}  // namespace

Executor::Executor(Plan plan) : plan_(std::move(plan)) {
  for (const PlannedNode& planned : plan_.nodes) {
    const Node& node = planned.node;
    readers_.push_back(open_reader(*node.schema, node.args, node.name));
    check_undamaged(readers_.back().get(), plan_.options.skipping);
    has_reader_ = has_reader_ || (readers_.back() && !readers_.back()->is_independent());
    works_on_host_ = works_on_host_ || needs_host_data(planned);
    has_host_function_ = has_host_function_ || is_host_function(*node.schema);
  }
}

Outputs Executor::run(const Step& step, const std::vector<Feed>& feeds, NodeEnvironment& env,
                      Statistics& statistics) const {
  const ProfilerRange range("iteration");
  check_sizes(step, feeds, has_reader_, env.warnings);
  Values values = run_nodes(step, feeds, env, statistics);

  BufferSet of_caller;
  for (const Feed& feed : feeds) {
    if (feed.in_place) of_caller.insert(feed.batch.buffer().get());
  }
  std::vector<Batch> results;
  results.reserve(plan_.outputs.size());
  for (const auto& [name, port] : plan_.outputs) {
    const Device device = plan_.nodes[port.node].device_of(port.output);
    results.push_back(values[port.node].at(port.output).on(device, env.work));
  }
  return collect(step, std::move(results), std::move(of_caller), env);
}

Executor::Values Executor::run_nodes(const Step& step, const std::vector<Feed>& feeds,
                                     NodeEnvironment& env, Statistics& statistics) const {
  Values values(plan_.nodes.size());
  const auto operand_at = [&](Port port) { return &values[port.node].at(port.output); };
  for (const int i : plan_.order) {
    check_not_cancelled(*env.work.cancelled());
    const PlannedNode& planned = plan_.nodes[i];
    Statistics::NodeRun timing(statistics, i, env.work);
    NodeResult result;
    const bool is_fed = is_external_input(*planned.node.schema);
    if (is_fed && plan_.inputs[planned.input].splitter == nullptr) {
      result.outputs.push_back(operand_of(feeds[planned.input].batch, readers_[i].get(), step,
                                          planned.device, env.work));
    } else {
      NodeInputs inputs = inputs_of(planned.node, readers_[i].get(), step, operand_at);
      std::optional<Operand> part;
      if (is_fed) inputs.per_sample.emplace(kFedPart, &part.emplace(feeds[planned.input].batch));
      if (planned.node.schema->heeds_demand) inputs.demand = demand_on(planned, values, env);
      result = run_node(planned, inputs, env);
      if (readers_[i]) warn_of_numbers_left_as_text(plan_, i, result, env);
    }
    values[i] = std::move(result.outputs);
    for (const Port port : planned.last_reads) operand_at(port)->drop();
    env.work.recycle();
    timing.finish(result.counters);
  }
  return values;
}

Demand Executor::demand_on(const PlannedNode& maker, Values& values, NodeEnvironment& env) const {
  if (!maker.window_consumer) return {};
  const PlannedNode& consumer = plan_.nodes[*maker.window_consumer];
  NodeInputs inputs = {.demand = demand_on(consumer, values, env)};
  for (const auto& [name, port] : consumer.node.per_sample) {
    inputs.per_sample.emplace(name, &values[port.node].at(port.output));
  }
  return demand_of(consumer, inputs, env);
}

void check_sizes(const Step& step, const std::vector<Feed>& feeds, bool has_reader,
                 Warnings& warnings) {
  for (const Feed& feed : feeds) {
    if (feed.batch.size() == std::ssize(step.samples)) continue;
    const bool may_be_cut = has_reader && step.last_in_epoch && feed.input->splitter == nullptr &&
                            !feed.input->args.has("length");
    if (may_be_cut && feed.batch.size() > std::ssize(step.samples)) {
      warnings.add(cat("surplus of ", feed.input->name),
                   cat("input '", feed.input->name, "' was fed ", feed.batch.size(),
                       " samples for an epoch's last step, in which the readers give ",
                       step.samples.size(), "; the others are not used"));
      continue;
    }
    fail(Status::kInvalidArgument, "input '", feed.input->name, "' was fed ", feed.batch.size(),
         " samples, but ",
         has_reader ? "the readers give " : "input '" + feeds[0].input->name + "' was fed ",
         step.samples.size());
  }
}

Operand operand_of(Batch fed, const Reader* reader, const Step& step, Device device, Work& work) {
  if (fed.size() > std::ssize(step.samples)) {
    std::vector<int64_t> first(step.samples.size());
    std::iota(first.begin(), first.end(), 0);
    fed = fed.select(first);
  }
  if (reader != nullptr) fed.origins = reader->origins_of(step);
  const std::shared_ptr<Gpu>& owner = fed.buffer()->gpu();
  if (fed.device() == Device::kGpu && !work.gpu()) {
    // GPU memory, fed in place to a pipeline that has no stream of its own.
    if (fed.ready) work.wait_for(*fed.ready);
    Work download(owner, owner->blocking_copy_stream(), work.traffic());
    return Operand(copy_of(fed, MemoryKind::kPageable, download));
  }
  Operand operand(std::move(fed));
  operand.on(device, work);
  return operand;
}

}  // namespace feedline
