// The methods of Pipeline by which a caller's body computes the steps, in debug mode.
#include <algorithm>
#include <utility>

#include "exec/pipeline.h"
#include "exec/shared.h"

namespace feedline {
namespace {

void resume(const OpenStep& open, NodeEnvironment& env) {
  if (!open.failures.empty()) env.slots.failures = open.failures;
  env.skipped = open.skipped;
}

NodeResult read_feed(const OpenStep& open, const PlannedNode& planned, int64_t batch_size,
                     Work& work) {
  const Node& node = planned.node;
  const Feed& feed =
      *std::ranges::find(open.feeds, node.name, [](const Feed& fed) { return fed.input->name; });
  try {
    // Feeds that came before the first step have not been checked.
    const ExternalInput declared(node.name, planned.device, node.args);
    const Batch batch = declared.conform(feed.batch, batch_size);
    gpu_of({&batch, 1}, work.gpu());
    return {.outputs = {operand_of(batch, planned.device, work)}};
  } catch (const Error& error) {
    throw error.within(cat("input '", node.name, "'"));
  }
}

std::vector<std::string> output_names(std::vector<std::string> given) {
  std::set<std::string> names;
  for (std::string& name : given) name = claim_output_name(std::move(name), names);
  return given;
}

}  // namespace

void Pipeline::open_step() {
  std::vector<Feed> feeds = inputs_.pop();
  const Step step = schedule_.next(fed_by(feeds));
  started_.push_back(std::make_shared<Iteration>(step.position));
  open_step_ = std::make_shared<OpenStep>(step, std::move(feeds));
}

// A step that was left unfinished begins again.
void Pipeline::ask_for_step() {
  if (open_step_) {
    open_step_ = std::make_shared<OpenStep>(open_step_->step, open_step_->feeds);
  } else {
    open_step();
  }
  fail(Status::kStepDue, "the debug pipeline's body has to compute the next step");
}

std::shared_ptr<OpenStep> Pipeline::running_step() const {
  check_not_cancelled(cancelled_);
  require(executor_.options().debug, "the pipeline was not created with the option debug");
  require(open_step_ != nullptr, "no step is under way: fdl_pipeline_run has to ask for one");
  return open_step_;
}

// A reader or an input decides which samples a step has, so the step is drawn up again. It goes on
// if the calls so far would have been the same.
void Pipeline::learn(const std::shared_ptr<const Op>& op, const PlannedNode& planned) {
  const Node& node = op->node();
  executor_.learn_node(node, op->reader());
  body_.add(op);
  executor_.statistics().add_node(
      node.name.empty() ? default_node_name(node.schema->name, body_.size() - 1) : node.name,
      planned);
  if (is_external_input(*node.schema)) {
    inputs_.declare({node.name, planned.device, node.args});
  } else if (!op->reader()) {
    return;
  }
  const std::shared_ptr<OpenStep> before = std::exchange(open_step_, nullptr);
  started_.clear();
  inputs_.put_back(before->feeds);
  schedule_ = executor_.readers().schedule(restored_seeds_);
  schedule_.move_to(before->step.position);
  if (inputs_.complete() > 0) {
    open_step();
    const Step& step = open_step_->step;
    if (before->calls == 0 || (step.samples == before->step.samples &&
                               step.position.epoch == before->step.position.epoch)) {
      before->step = step;
      before->feeds = std::move(open_step_->feeds);
      open_step_ = before;
      return;
    }
  }
  fail(Status::kStepDue, node.label(), ": it changes the step, which has to begin again");
}

NodeResult Pipeline::read_in_step(size_t index, const std::shared_ptr<const Op>& op,
                                  const Step& step, NodeEnvironment& env) {
  ReadAhead& ahead = read_ahead_[index];
  std::optional<NodeResult> result = ahead.take(step);
  if (!result) result = op->run(op->placed({}), {}, step, env);
  Lock lock(mutex_);
  Schedule schedule = schedule_;
  lock.unlock();
  ahead.start(op, schedule.next(std::nullopt), executor_);
  return std::move(*result);
}

std::vector<Batch> Pipeline::run_in_step(const std::shared_ptr<const Op>& op,
                                         std::span<const Batch> inputs) {
  const std::scoped_lock one_at_a_time(body_mutex_);
  const PlannedNode& planned = op->placed(inputs);
  std::shared_ptr<Gpu> gpu = gpu_of(inputs, executor_.gpu());
  if (!gpu && planned.device == Device::kGpu) gpu = Gpu::open(executor_.options().device_id);

  Lock lock(mutex_);
  const std::shared_ptr<OpenStep> open = running_step();
  if (gpu != executor_.gpu()) executor_.learn_gpu(gpu);
  if (body_.is_new(open->calls, *op)) learn(op, planned);
  const size_t index = open->calls++;
  lock.unlock();

  check_sizes(open->step, open->feeds, executor_.description()->shard.has_value());
  Work work(gpu, shared_stream(gpu), &executor_.statistics().traffic, &cancelled_);
  Statistics::NodeRun timing(executor_.statistics(), index, work);
  NodeEnvironment env = executor_.environment(open->step, work);
  env.first_ordinal = body_.ordinal(index);
  resume(*open, env);
  NodeResult result;
  std::vector<Batch> theirs(inputs.begin(), inputs.end());
  if (is_external_input(*planned.node.schema)) {
    result = read_feed(*open, planned, executor_.options().batch_size, work);
    for (const Feed& feed : open->feeds) {
      if (feed.in_place) theirs.push_back(feed.batch);
    }
  } else if (op->reader() && planned.device == Device::kCpu && open->skipped.empty()) {
    result = read_in_step(index, op, open->step, env);
  } else {
    result = op->run(planned, inputs, open->step, env);
  }
  timing.finish(result.counters);
  Outputs outputs = finish_call(result, planned.device, theirs, work);
  open->failures = std::move(env.slots.failures);
  open->skipped = std::move(env.skipped);
  for (const Batch& batch : outputs.batches) open->made.push_back(batch.buffer());
  limit_backlog(outputs);
  return std::move(outputs.batches);
}

void Pipeline::learn_end(const OpenStep& open, std::vector<std::string> names) {
  body_.check_end(open.calls);
  if (body_.known()) {
    require(names == executor_.description()->outputs, "the step has the outputs ", join(names),
            ", but the first had ", join(executor_.description()->outputs));
    return;
  }
  if (const auto restored = std::exchange(unchecked_restore_, std::nullopt)) {
    try {
      check_identity(restored->identity, identity_of(executor_));
    } catch (const Error&) {
      restored_seeds_.reset();
      schedule_ = executor_.readers().schedule();
      schedule_.move_to(restored->position_before);
      throw;
    }
  }
  executor_.learn_outputs(std::move(names));
  body_.close();
  inputs_.close_declarations();
}

Outputs Pipeline::collect_step(const OpenStep& open, std::span<const Batch> results) {
  const std::shared_ptr<Gpu> gpu = gpu_of(results, executor_.gpu());
  Work work(gpu, shared_stream(gpu), &executor_.statistics().traffic, &cancelled_);
  NodeEnvironment env = executor_.environment(open.step, work);
  resume(open, env);
  std::vector<Batch> ready;
  Taken taken;
  for (const Batch& batch : results) {
    require(batch.size() == std::ssize(open.step.samples), "output ", ready.size(), " has ",
            batch.size(), " samples, but the step has ", open.step.samples.size());
    ready.push_back(Operand(batch).on(batch.device(), work));
    const auto is_it = [&](const auto& made) { return made.lock() == batch.buffer(); };
    if (std::ranges::none_of(open.made, is_it)) taken.insert(batch.buffer().get());
  }
  return collect(open.step, std::move(ready), std::move(taken), env);
}

void Pipeline::end_step(std::span<const Batch> results, std::vector<std::string> names) {
  const std::scoped_lock one_at_a_time(body_mutex_);
  Lock lock(mutex_);
  if (results.empty() && executor_.options().debug && !open_step_) return;
  const std::shared_ptr<OpenStep> open = running_step();
  const std::shared_ptr<Iteration> iteration = started_.front();
  std::optional<Outputs> outputs;
  std::exception_ptr failure;
  try {
    if (!results.empty()) {
      learn_end(*open, output_names(std::move(names)));
      lock.unlock();
      outputs = collect_step(*open, results);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (!lock) lock.lock();
  if (open_step_ == open) {
    executor_.statistics().add_wait(Statistics::Wait::kForLoader, Clock::now() - open->start);
    open_step_.reset();
    iteration->outputs = std::move(outputs);
    if (!iteration->outputs) {
      started_.clear();
      inputs_.pop_undeclared();
      executor_.statistics().add_delivery(true, 0, false);
    }
  }
  wake_callers_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace feedline
