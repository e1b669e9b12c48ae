#include "exec/debug/debug_producer.h"

#include <algorithm>
#include <utility>

#include "base/outage.h"
#include "exec/damaged_sets.h"
#include "exec/eager/shared.h"
#include "exec/executor.h"

namespace feedline {
namespace {

template <class Read>
NodeResult noting_outage(OpenStep& open, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    open.met_outage = error.status() == kOutage;
    throw;
  }
}

void resume(const OpenStep& open, NodeEnvironment& env) {
  if (!open.failures.empty()) env.slots.failures = open.failures;
  env.skipped = open.skipped;
  env.mixed_by = open.mixed_by;
}

NodeResult read_feed(const OpenStep& open, const PlannedNode& planned, const Reader* reader,
                     int64_t batch_size, Work& work) {
  const Node& node = planned.node;
  const Feed& feed =
      *std::ranges::find(open.feeds, node.name, [](const Feed& fed) { return fed.input->name; });
  try {
    // Feeds that came before the first step have not been checked.
    const ExternalInput declared(node.name, planned.device, node.args);
    const Batch batch = declared.conform(feed.batch, batch_size);
    gpu_of({&batch, 1}, work.gpu());
    return {.outputs = {operand_of(batch, reader, open.step, planned.device, work)}};
  } catch (const Error& error) {
    throw error.within(cat("input '", node.name, "'"));
  }
}

std::vector<std::string> output_names(std::span<const std::string> given) {
  std::set<std::string> claimed;
  std::vector<std::string> names;
  for (const std::string& name : given) names.push_back(claim_output_name(name, claimed));
  return names;
}

}  // namespace

DebugProducer::DebugProducer(Resources& resources, StepQueue& queue)
    : resources_(resources), queue_(queue) {
  const Options& options = resources_.options;
  // The threads start now, so they have to know their GPU before any call has used one.
  if (options.set_affinity && !problem_with_gpu(options.device_id)) {
    learn_gpu(Gpu::open(options.device_id));
    queue_.description->gpu->pool(MemoryKind::kDevice);
  }
  resources_.start_threads(queue_.description->gpu.get(), 0);
}

// ---- Opening steps ----

void DebugProducer::open_step() {
  auto open = std::make_shared<OpenStep>();
  const std::shared_ptr<QueuedStep> queued = queue_.begin_step();
  queued->state = QueuedStep::State::kRunning;
  open->feeds = std::move(queued->feeds);
  open_step_ = std::move(open);
  open_step_->step = queued->step;
}

Producer::Advice DebugProducer::advance(Lock& /*lock*/, bool /*has_timeout*/) {
  if (resources_.lag.too_large()) return Advice::kPollConsumer;
  if (open_step_) {  // A step that was left unfinished begins again.
    open_step_ = std::make_shared<OpenStep>(queue_.steps.front()->step, open_step_->feeds);
  } else {
    open_step();
  }
  fail(Status::kStepDue, "the debug pipeline's body has to compute the next step");
}

std::shared_ptr<OpenStep> DebugProducer::running_step() const {
  check_not_cancelled(resources_.cancelled);
  require(open_step_ != nullptr, "no step is under way: fdl_pipeline_run has to ask for one");
  return open_step_;
}

// ---- Learning the pipeline from its first step ----

void DebugProducer::learn_gpu(std::shared_ptr<Gpu> gpu) {
  Description description = *queue_.description;
  description.set_gpu(std::move(gpu));
  queue_.describe(std::move(description));
}

void DebugProducer::learn_call(const std::shared_ptr<const Op>& op, const PlannedNode& planned,
                               std::span<const Batch> inputs) {
  const Node& node = op->node();
  require(feed_splitter_of(*node.schema) == nullptr, node.label(),
          ": it makes several steps of one feed, which debug mode cannot do");
  check_undamaged(op->reader().get(), resources_.options.skipping);
  Description description = *queue_.description;
  description.add_node(node, op->reader());
  queue_.cursor.check_indices(description.readers, resources_.warnings);
  description.readers.report_to(resources_.warnings);
  Node wired = node;
  for_each_port(wired, [&](Port& port) {
    port = open_step_->maker_of(inputs[port.node]).value_or(Port{-1, 0});
  });
  add_to_fingerprint(wired, description.graph);
  queue_.describe(std::move(description));
  body_.add(op);
  resources_.statistics.add_node(
      node.name.empty() ? default_node_name(node.schema->name, body_.size() - 1) : node.name,
      planned);
  report_warnings(planned, op->reader().get(), resources_.warnings);
  const bool is_input = is_external_input(*node.schema);
  if (is_input) queue_.inputs.declare({node.name, planned.device, node.args});
  if (is_input || (op->reader() && !op->reader()->is_independent())) redraw_step(node);
}

// A reader or an input decides which samples a step has, so the step is drawn up again. It goes on
// if the calls so far would have been the same.
void DebugProducer::redraw_step(const Node& cause) {
  const std::shared_ptr<OpenStep> before = std::exchange(open_step_, nullptr);
  queue_.steps.clear();
  queue_.inputs.put_back(before->feeds);
  queue_.cursor.move_to(before->step.position, queue_.description->readers);
  if (queue_.can_begin_step()) {
    open_step();
    const Step& step = open_step_->step;
    // Independent readers draw by whether there is an order, and buckets replace a reader's own.
    const Readers& readers = queue_.description->readers;
    const bool changes_indices =
        step.order != before->step.order && (before->step.order || !readers.independent().empty());
    if (before->calls == 0 || (step.samples == before->step.samples && !changes_indices &&
                               step.position.epoch == before->step.position.epoch)) {
      before->step = step;
      before->feeds = std::move(open_step_->feeds);
      open_step_ = before;
      return;
    }
  }
  fail(Status::kStepDue, cause.label(), ": it changes the step, which has to begin again");
}

void DebugProducer::learn_end(const OpenStep& open, std::vector<std::string> names) {
  body_.check_end(open.calls);
  if (body_.known()) {
    require(names == queue_.description->outputs, "the step has the outputs ",
            feedline::join(names), ", but the first had ",
            feedline::join(queue_.description->outputs));
    return;
  }
  queue_.description->readers.check_complete();
  queue_.cursor.check_restored(*queue_.description);
  Description description = *queue_.description;
  description.outputs = std::move(names);
  description.complete = true;
  queue_.describe(std::move(description));
  body_.close();
  queue_.inputs.close_declarations();
}

// ---- The body's calls ----

NodeResult DebugProducer::read_in_step(size_t index, const std::shared_ptr<const Op>& op,
                                       const Step& step, NodeEnvironment& env) {
  ReadAhead& ahead = read_ahead_[index];
  std::optional<NodeResult> result = ahead.take(step);
  if (!result) result = op->run(op->placed({}), {}, step, env);
  Lock lock(queue_.mutex);
  Schedule schedule = queue_.cursor.schedule();
  lock.unlock();
  if (!schedule.lacks_indices()) ahead.start(op, schedule.next(std::nullopt), resources_);
  return std::move(*result);
}

std::vector<Batch> DebugProducer::run_in_step(const std::shared_ptr<const Op>& op,
                                              std::span<const Batch> inputs) {
  const std::scoped_lock one_at_a_time(body_mutex_);
  const PlannedNode& planned = op->placed(inputs);
  std::shared_ptr<Gpu> gpu = gpu_of(inputs, queue_.description->gpu);
  if (!gpu && planned.device == Device::kGpu) gpu = Gpu::open(resources_.options.device_id);

  Lock lock(queue_.mutex);
  const std::shared_ptr<OpenStep> open = running_step();
  if (gpu != queue_.description->gpu) learn_gpu(gpu);
  if (body_.is_new(open->calls, *op)) learn_call(op, planned, inputs);
  const size_t index = open->calls++;
  // A reader that is created anew may have listed other files than those that the steps index.
  const std::shared_ptr<const Op> known = op->reader() ? body_.op(index) : op;
  lock.unlock();

  check_sizes(open->step, open->feeds, queue_.description->readers.first() != nullptr,
              resources_.warnings);
  StepLoad load(resources_.gpu_allowance, nullptr, 0);
  Work work = resources_.work_on(gpu, shared_stream(gpu));
  Statistics::NodeRun timing(resources_.statistics, index, work);
  NodeEnvironment env = resources_.environment(open->step, work);
  env.first_ordinal = body_.ordinal(index);
  CallQueue::Turn turn(resources_.calls);
  env.turn = &turn;
  resume(*open, env);
  NodeResult result;
  std::vector<Batch> of_caller(inputs.begin(), inputs.end());
  if (is_external_input(*planned.node.schema)) {
    result = read_feed(*open, planned, op->reader().get(), resources_.options.batch_size, work);
    for (const Feed& feed : open->feeds) {
      if (feed.in_place) of_caller.push_back(feed.batch);
    }
  } else if (op->reader() && !op->reader()->is_independent() && planned.device == Device::kCpu &&
             open->skipped.empty() && inputs.empty()) {
    result = noting_outage(*open, [&] { return read_in_step(index, known, open->step, env); });
  } else {
    const auto run = [&] { return known->run(planned, inputs, open->step, env); };
    result = op->reader() ? noting_outage(*open, run) : run();
  }
  timing.finish(result.counters);
  Outputs outputs = finish_call(result, planned, of_caller, work);
  open->failures = std::move(env.slots.failures);
  open->skipped = std::move(env.skipped);
  open->mixed_by = std::move(env.mixed_by);
  for (int k = 0; k < std::ssize(outputs.batches); ++k) {
    open->made.push_back({outputs.batches[k].buffer(), {static_cast<int>(index), k}});
  }
  limit_backlog(outputs);
  return std::move(outputs.batches);
}

Outputs DebugProducer::collect_step(const OpenStep& open, std::span<const Batch> results) {
  const std::shared_ptr<Gpu> gpu = gpu_of(results, queue_.description->gpu);
  Work work = resources_.work_on(gpu, shared_stream(gpu));
  NodeEnvironment env = resources_.environment(open.step, work);
  resume(open, env);
  std::vector<Batch> ready;
  BufferSet of_caller;
  for (const Batch& batch : results) {
    require(batch.size() == std::ssize(open.step.samples), "output ", ready.size(), " has ",
            batch.size(), " samples, but the step has ", open.step.samples.size());
    ready.push_back(Operand(batch).on(batch.device(), work));
    if (!open.maker_of(batch)) of_caller.insert(batch.buffer().get());
  }
  return collect(open.step, std::move(ready), std::move(of_caller), env);
}

void DebugProducer::end_step(std::span<const Batch> results, std::span<const std::string> names) {
  const std::scoped_lock one_at_a_time(body_mutex_);
  Lock lock(queue_.mutex);
  if (results.empty() && (!open_step_ || open_step_->met_outage)) return;
  const std::shared_ptr<OpenStep> open = running_step();
  std::optional<Outputs> outputs;
  std::exception_ptr failure;
  try {
    if (!results.empty()) {
      learn_end(*open, output_names(names));
      lock.unlock();
      outputs = collect_step(*open, results);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (!lock) lock.lock();
  if (open_step_ == open) {
    resources_.statistics.add_wait(Statistics::Wait::kForLoader,
                                   StepQueue::Clock::now() - open->start);
    open_step_.reset();
    if (outputs) {
      queue_.steps.front()->outputs = std::move(outputs);
      queue_.steps.front()->state = QueuedStep::State::kFinished;
    } else {
      queue_.steps.clear();
      queue_.inputs.pop_undeclared();
      resources_.statistics.add_delivery(true, 0, false);
    }
  }
  queue_.wake_callers.notify_all();
  if (failure) std::rethrow_exception(failure);
}

// ---- Ending ----

void DebugProducer::join() {
  const std::scoped_lock no_call_running(body_mutex_);
  read_ahead_.clear();
}

void DebugProducer::drain() {
  const std::scoped_lock no_call_running(body_mutex_);
  if (const auto& gpu = queue_.description->gpu) Event(gpu, shared_stream(gpu)).wait();
}

}  // namespace feedline
