#include "exec/node_runner.h"

#include <algorithm>
#include <utility>

#include "base/printable.h"
#include "data/copy.h"
#include "exec/branch.h"
#include "exec/functions/asking.h"
#include "exec/per_frame.h"
#include "graph/host_function.h"

namespace feedline {
namespace {

Batch with_default_layout(Batch batch, const InputSpec& spec) {
  for (const std::string& layout : spec.layouts) {
    if (batch.layout().empty() && std::ssize(layout) == batch.rank()) batch.set_layout(layout);
  }
  return batch;
}

uint64_t key_of(const Node& node, const NodeEnvironment& env) {
  if (!node.schema->is_random) return 0;
  const std::optional<int64_t> own_seed = node.args.own_seed();
  return own_seed ? random_key(*own_seed, kOwnSeedOrdinal, env.position.epoch)
                  : random_key(env.seed, env.first_ordinal + node.ordinal, env.position.epoch);
}

MemoryKind output_kind(const PlannedNode& planned) {
  if (!planned.runs_on_host) return MemoryKind::kDevice;
  return planned.read_by_gpu ? MemoryKind::kPinned : MemoryKind::kPageable;
}

bool holds_host_scalars(const Batch& batch) {
  for (int64_t i = 0; i < batch.size(); ++i) {
    if (batch.elements(i) > 1) return false;
  }
  return batch.device() == Device::kCpu;
}

// Samples that are all the same memory, as a large constant's are, are copied only once.
Batch moved(const Batch& batch, MemoryKind kind, Work& work) {
  if (!batch.repeats_one_sample()) return copy_of(batch, kind, work);
  const std::vector<int64_t> zeros(batch.size());
  Batch copy = copy_of(batch.select({zeros.data(), 1}), kind, work).select(zeros);
  copy.origins = batch.origins;
  copy.mask = batch.mask;
  return copy;
}

bool may_leave_out_samples(const Node& node, const NodeInputs& inputs) {
  const auto has_mask = [](const Operand* operand) { return operand->anywhere().mask != nullptr; };
  return node.is_conditional() || std::ranges::any_of(inputs.operands, has_mask) ||
         std::ranges::any_of(inputs.per_sample, has_mask, [](auto& named) { return named.second; });
}

RunContext::Setup prepare(const PlannedNode& planned, const NodeInputs& inputs, Slots& slots,
                          NodeEnvironment& env) {
  const Schema& schema = *planned.node.schema;
  RunContext::Setup setup = {.schema = schema,
                             .name = planned.node.name,
                             .args = planned.node.args,
                             .output_kind = output_kind(planned),
                             .random_key = key_of(planned.node, env),
                             .slots = slots,
                             .pool = env.pool,
                             .work = env.work,
                             .limits = env.limits,
                             .warnings = env.warnings,
                             .table = *planned.table,
                             .demand = inputs.demand,
                             .defers = planned.defers,
                             .node_state = planned.state.get()};
  for (size_t i = 0; i < inputs.operands.size(); ++i) {
    const InputSpec& spec = schema.input_spec(i);
    Operand& operand = *inputs.operands[i];
    const bool on_host = planned.runs_on_host || spec.on_host ||
                         (spec.scalars_stay && holds_host_scalars(operand.anywhere()));
    const Device device = on_host ? Device::kCpu : Device::kGpu;
    setup.inputs.push_back(with_default_layout(
        spec.shape_only ? operand.anywhere() : operand.on(device, env.work), spec));
  }
  for (const auto& [name, operand] : inputs.per_sample) {
    setup.per_sample_args.emplace(name, operand->on(Device::kCpu, env.work));
  }
  return setup;
}

Origins origins_of(RunContext& context, const NodeInputs& inputs) {
  if (inputs.reader != nullptr) {
    // A source may learn its samples' names only by reading them.
    if (const Origins& own = context.outputs().at(0).origins) return own;
    const Source& source = inputs.reader->source();
    auto origins = std::make_shared<std::vector<Origin>>();
    origins->reserve(inputs.indices.size());
    for (const int64_t i : inputs.indices) origins->push_back({source.name_of(i), i});
    return origins;
  }
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    if (context.input(i).origins) return context.input(i).origins;
  }
  return nullptr;
}

// Where samples decide a rank, a batch with none may have the wrong one, which a later node would
// refuse. There is nothing to compute then, so its outputs are left empty. A branch that no sample
// takes knows whether its types are right, and if so is checked like any other.
void run_kernel(const PlannedNode& planned, RunContext& context, const Branch& branch,
                const std::optional<RunContext::Setup>& per_frame) {
  const Schema& schema = *planned.node.schema;
  try {
    const Kernel& kernel = planned.runs_on_host ? schema.cpu_kernel : schema.gpu_kernel;
    per_frame ? run_per_frame(kernel, *per_frame, context) : kernel(context);
  } catch (const Error& error) {
    bool any_sample = false;
    context.for_each_sample([&](int64_t) { any_sample = true; });
    const bool guessed = branch.has_guessed_input() || context.type_is_guessed();
    const bool about_type = error.status() == Status::kInvalidArgument ||
                            (guessed && error.status() == Status::kWrongType);
    if (any_sample || context.num_inputs() == 0 || !about_type) throw;
    if (branch.is_idle() && !guessed) throw;
    context.note_type_guessed();
    context.outputs().clear();
    for (size_t i = 0; i < planned.node.num_outputs(); ++i) {
      context.add_output(context.input().type(), nullptr);
    }
  }
}

// Throws for the first sample that this node failed on, unless it can be skipped.
void judge_failures(const Node& node, const Origins& origins, NodeEnvironment& env) {
  for (int64_t i = 0; i < std::ssize(env.slots.failures); ++i) {
    const std::optional<Error>& failure = env.slots.failures[i];
    if (!failure || env.skipped.contains(i)) continue;
    const Origin origin = origins ? (*origins)[i] : Origin();
    const std::string sample = cat("sample ", i, origins ? " (" + origin.name + ")" : "");
    const Error error = failure->within(sample);
    if (error.fault() == Fault::kUnfitSample && env.skipping == Skipping::kBad) {
      fail(error.status(), error.what(), "; skip_unfit=true skips such samples too");
    }
    if (error.fault() == Fault::kOther || env.skipping == Skipping::kNone) throw Error(error);
    if (!env.mixed_by.empty()) {
      throw Error(error.status(),
                  cat(error.what(), "; it cannot be skipped, as ", env.mixed_by,
                      " has mixed it into other samples"),
                  Fault::kOther);
    }
    const std::string message = printable(error.within(node.label()).what());
    env.skipped.emplace(i, Skipped{origin, {error.status(), message}, i});
  }
}

}  // namespace

Operand::Operand(Batch batch) {
  (batch.device() == Device::kGpu ? gpu_ : host_) = std::move(batch);
}

const Batch& Operand::on(Device device, Work& work) {
  std::optional<Batch>& wanted = device == Device::kGpu ? gpu_ : host_;
  if (!wanted && device == Device::kGpu) {
    gpu_ = moved(*host_, MemoryKind::kDevice, work);
  } else if (!wanted) {
    host_ = moved(*gpu_, MemoryKind::kPinned, work);
    work.wait();
  } else {
    if (const EventPtr ready = std::exchange(wanted->ready, nullptr)) {
      device == Device::kGpu ? work.queue_after(*ready) : work.wait_for(*ready);
    }
    work.hold(wanted->buffer());
  }
  return *wanted;
}

NodeEnvironment environment_of(const Step& step, Work& work, ThreadPool& pool, Warnings& warnings,
                               Skipping skipping, int64_t max_pixels) {
  return {.work = work,
          .pool = pool,
          .warnings = warnings,
          .seed = step.seeds.draws,
          .position = step.position,
          .skipping = skipping,
          .slots = {step.samples, std::vector<std::optional<Error>>(step.samples.size())},
          .limits = {.max_pixels = max_pixels}};
}

void report_warnings(const PlannedNode& planned, const Reader* reader, Warnings& warnings) {
  for (const std::string& text : planned.warnings) warnings.add(text);
  if (reader != nullptr) reader->report_to(warnings);
}

Demand demand_of(const PlannedNode& planned, const NodeInputs& inputs, NodeEnvironment& env) {
  auto branch = std::make_shared<Branch>(env.slots, may_leave_out_samples(planned.node, inputs));
  auto context = std::make_shared<RunContext>(prepare(planned, inputs, branch->slots(), env));
  branch->narrow(*context, *planned.node.schema);
  Demand demand = planned.node.schema->input_demand(*context);
  return [branch = std::move(branch), context = std::move(context), demand = std::move(demand)](
             int64_t sample, int64_t height, int64_t width) {
    try {
      return demand(sample, height, width);
    } catch (const Error&) {
      return Rect{0, 0, height, width};  // The node will say the same when its turn comes.
    }
  };
}

NodeResult run_node(const PlannedNode& planned, const NodeInputs& inputs, NodeEnvironment& env) {
  check_has_code(planned);
  try {
    const Schema& schema = *planned.node.schema;
    Branch branch(env.slots, may_leave_out_samples(planned.node, inputs));
    RunContext::Setup setup = prepare(planned, inputs, branch.slots(), env);
    const auto per_frame = has_per_frame_args(setup) ? std::optional(setup) : std::nullopt;
    RunContext context(std::move(setup));
    branch.narrow(context, schema);
    if (inputs.reader != nullptr) {
      inputs.reader->read(context, *inputs.step, inputs.indices);
    } else if (is_host_function(schema)) {
      ask_host_function(planned, context, env);
    } else {
      run_kernel(planned, context, branch, per_frame);
    }
    const std::shared_ptr<const Mask> mask = branch.finish(context);
    const Origins origins = origins_of(context, inputs);
    judge_failures(planned.node, origins, env);
    const bool mixes = planned.node.reads_across_samples();
    if (mixes && env.mixed_by.empty()) env.mixed_by = planned.node.label();

    NodeResult result = {.counters = context.counters()};
    for (Batch& output : context.outputs()) {
      // Samples that have changed places keep their origins, as do those that had none before.
      if ((origins && !mixes) || !output.origins) output.origins = origins;
      output.mask = mask;
      // The last step of the host fallback, which does nothing for any other node.
      const Device device = planned.device_of(result.outputs.size());
      result.outputs.emplace_back(std::move(output)).on(device, env.work);
    }
    return result;
  } catch (...) {
    throw current_error().within(planned.node.label());
  }
}

}  // namespace feedline
