#include "exec/lanes.h"

#include <algorithm>
#include <utility>

#include "base/outage.h"
#include "base/thread.h"

namespace feedline {
namespace {

using namespace std::chrono_literals;
using State = QueuedStep::State;

// Handing a step to a sleeping lane and back takes over 100 µs. So while the caller keeps calling
// `run` right after each feed, feeds wake no lane, and `run` does the work itself. The lanes look
// in now and then, in case the caller has changed its ways.
constexpr auto kRightAfter = 100us;
constexpr auto kLookInEvery = 1ms;
constexpr auto kStopLookingAfter = 20ms;

// `run` cannot break off work that it does itself. So with a timeout it takes a step only if the
// last one took less than this and was fed about as much. A small file may still hold a huge image,
// so it leaves the step to a lane as soon as an operator would make far more than last time.
constexpr auto kShortWork = 500us;
constexpr int64_t kAlwaysShortBytes = 64 << 10;

// Does what is slow the first time, so that no step has to.
void warm_up(Gpu& gpu, const Plan& plan) {
  gpu.pool(MemoryKind::kDevice);
  const auto in_context = gpu.scope();
  for (const PlannedNode& planned : plan.nodes) {
    if (planned.runs_on_host || !planned.node.schema->load_kernels) continue;
    try {
      planned.node.schema->load_kernels(gpu.id());
    } catch (const Error& error) {
      throw error.within(planned.node.label());
    }
  }
}

// What the steps that begin early may take. The rest of a small card is the model's.
int64_t memory_for_early_steps(const Gpu& gpu) {
  constexpr size_t kMost = size_t{6} << 30;
  const auto in_context = gpu.scope();
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure the GPU's memory");
  return static_cast<int64_t>(std::min(total / 12, kMost));
}

enum class Priority : uint8_t { kOrdinary, kHighest };

// A lane's kernels go before the program's, so that a step which is waited for comes soon. A step
// behind finished ones has time. At the ordinary priority its kernels fill the gaps between a
// model's, and take about a tenth less from it. A failure only leaves the priority as it is.
void set_priority(const Gpu& gpu, cudaStream_t stream, Priority priority) noexcept {
  const auto in_context = gpu.scope();
  cudaStreamAttrValue value = {};
  if (priority == Priority::kHighest) cudaDeviceGetStreamPriorityRange(nullptr, &value.priority);
  cudaStreamSetAttribute(stream, cudaStreamAttributePriority, &value);
}

}  // namespace

Lanes::Lanes(const Graph& graph, Resources& resources, StepQueue& queue)
    : resources_(resources),
      queue_(queue),
      executor_(make_plan(graph, resources.options)),
      num_lanes_(resources.options.prefetch_queue_depth),
      lookahead_(num_lanes_, 0, 0),
      window_(num_lanes_) {
  queue_.describe(describe(graph));
  upcoming_ = UpcomingSamples(executor_);  // Only now do the readers know of a sampler or buckets.
  for (const ExternalInput& input : executor_.plan().inputs) queue_.inputs.declare(input);
  queue_.inputs.close_declarations();

  const int lanes = resources_.options.prefetch_queue_depth;
  gpu_ = queue_.description->gpu;
  if (gpu_) {
    warm_up(*gpu_, executor_.plan());
    // A program's own function is not called further ahead than the program has allowed.
    lookahead_ = {lanes, resources_.options.max_gpu_memory,
                  executor_.has_host_function() ? 0 : memory_for_early_steps(*gpu_)};
  }
  resources_.start_threads(gpu_.get(), gpu_ ? lanes : 0);
  streams_.reserve(lanes + Lookahead::kMostEarlySteps);
  idle_streams_.reserve(lanes + Lookahead::kMostEarlySteps);
  for (int i = 0; i < lanes; ++i) {
    if (gpu_) streams_.push_back(std::make_unique<Stream>(gpu_->context()));
    idle_streams_.push_back(gpu_ ? streams_.back()->get() : nullptr);
  }
}

Description Lanes::describe(const Graph& graph) {
  const Plan& plan = executor_.plan();
  Description description(plan.options);
  for (const Node& node : graph.nodes()) add_to_fingerprint(node, description.graph);
  for (size_t i = 0; i < plan.nodes.size(); ++i) {
    const PlannedNode& planned = plan.nodes[i];
    description.add_node(planned.node, executor_.reader(i));
    report_warnings(planned, executor_.reader(i).get(), resources_.warnings);
    resources_.statistics.add_node(planned.node.name, planned);
  }
  for (const GraphOutput& output : plan.outputs) description.outputs.push_back(output.name);
  if (plan.uses_gpu) description.set_gpu(Gpu::open(plan.options.device_id));
  description.readers.check_complete();
  description.readers.report_to(resources_.warnings);
  description.complete = true;
  return description;
}

void Lanes::start() {
  const std::scoped_lock lock(threads_mutex_);
  const int lanes = resources_.options.prefetch_queue_depth;
  threads_.reserve(lanes + Lookahead::kMostEarlySteps);
  for (int i = 0; i < lanes; ++i) threads_.push_back(start_thread([this] { run_lane(); }));
}

// ---- Deciding who computes what ----

// Its place in the queue: that of a step which has to be done again, or else the end.
size_t Lanes::next_to_start() const {
  const auto is_waiting = [](const auto& queued) { return queued->state == State::kWaiting; };
  return std::ranges::find_if(queue_.steps, is_waiting) - queue_.steps.begin();
}

int64_t Lanes::most_steps_ahead() const {
  return window_.is_narrowed() ? std::min(window_.size(), lookahead_.size()) : lookahead_.size();
}

bool Lanes::can_start() const {
  const size_t place = next_to_start();
  if (place == queue_.steps.size() && !queue_.can_begin_step()) return false;
  if (std::cmp_less(place, most_steps_ahead())) return !idle_streams_.empty();
  return place == 0 && next_is_wanted_ && all_are_idle();
}

bool Lanes::should_run_on_caller(bool has_timeout) const {
  if (!can_start() || resources_.lag.too_large()) return false;
  if (executor_.has_host_function()) return false;  // Ctrl-C would have it called twice.
  if (!has_timeout) return true;
  return queue_.steps.empty() && queue_.description->readers.first() == nullptr && short_step_ &&
         queue_.inputs.next_bytes() <= 2 * short_step_->bytes_fed &&
         !(executor_.works_on_host() && queue_.inputs.next_is_unready());
}

void Lanes::note_run_called() {
  const bool follows = !queue_.inputs.empty() && !executor_.has_host_function() &&
                       queue_.inputs.complete() + queue_.steps.size() == 1 &&
                       Clock::now() < last_fed_ + kRightAfter;
  // Either way, a lane has to change how it waits.
  if (std::exchange(run_follows_feed_, follows) != follows) wake_lanes_.notify_one();
}

Producer::Advice Lanes::advance(Lock& lock, bool has_timeout) {
  if (next_to_start() != 0) return Advice::kWait;  // A lane is at it.
  next_is_wanted_ = true;
  if (!should_run_on_caller(has_timeout)) {
    run_follows_feed_ = false;
    wake_lanes_.notify_one();
    return Advice::kWait;
  }
  ++resources_.statistics.iterations_on_caller;
  std::optional<int64_t> max_bytes_at_once;
  if (has_timeout) max_bytes_at_once = 2 * short_step_->most_bytes_at_once + kAlwaysShortBytes;
  execute_next(lock, max_bytes_at_once);
  return Advice::kLookAgain;
}

// The mutex is let go first, or the lane would wake only to wait for it.
void Lanes::wake_a_lane_if_useful(Lock& lock) {
  if (!can_start()) return;
  lock.unlock();
  wake_lanes_.notify_one();
}

void Lanes::note_fed(Lock& lock) {
  last_fed_ = Clock::now();
  if (queue_.inputs.complete() + queue_.steps.size() > 1) run_follows_feed_ = false;
  if (!run_follows_feed_) wake_a_lane_if_useful(lock);
}

void Lanes::note_delivered(Lock& lock) {
  window_.note_delivered();
  if (lookahead_.has_slow_files()) {
    lookahead_.note_delivered(Clock::now());
    add_lane_if_needed();
  }
  wake_a_lane_if_useful(lock);
}

void Lanes::note_cancelled(Lock& /*lock*/) { wake_lanes_.notify_all(); }

void Lanes::note_moved() { wake_lanes_.notify_one(); }

// One at a time. If the system has no thread or stream to give, the lanes that there are will do.
void Lanes::add_lane_if_needed() {
  if (is_adding_lane_ || num_lanes_ >= most_steps_ahead() || resources_.cancelled) return;
  const std::unique_lock threads_lock(threads_mutex_, std::try_to_lock);
  if (!threads_lock) return;
  try {
    threads_.push_back(start_thread([this] { run_added_lane(); }));
    is_adding_lane_ = true;
  } catch (const std::exception&) {
    return;
  }
}

void Lanes::run_added_lane() {
  try {
    auto stream = std::make_unique<Stream>(gpu_->context());
    const Lock lock(queue_.mutex);
    idle_streams_.push_back(streams_.emplace_back(std::move(stream))->get());
    ++num_lanes_;
    is_adding_lane_ = false;
  } catch (const std::exception&) {
    return;
  }
  run_lane();
}

void Lanes::run_lane() {
  resources_.threads().on_start()();
  Lock lock(queue_.mutex);
  while (!resources_.cancelled) {
    if (run_follows_feed_) {
      const auto since_fed = Clock::now() - last_fed_;
      run_follows_feed_ = since_fed < (can_start() ? kRightAfter : kStopLookingAfter);
    }
    if (run_follows_feed_) {
      wake_lanes_.wait_for(lock, kLookInEvery);
    } else if (!can_start()) {
      const Waiting waiting(resources_.statistics, Statistics::Wait::kOfLanes);
      wake_lanes_.wait(lock);
    } else if (resources_.lag.too_large()) {
      poll_lagging_consumer(wake_lanes_, lock);
    } else {
      try {
        execute_next(lock, std::nullopt);
      } catch (const std::bad_alloc&) {
        wake_lanes_.wait_for(lock, kLookInEvery);  // No step is lost, so it can try again.
      }
    }
  }
}

// ---- Computing a step ----

Lanes::Attempt Lanes::attempt(const Step& step, const std::vector<Feed>& feeds, cudaStream_t stream,
                              int64_t number, CallQueue::Turn* turn,
                              std::optional<int64_t> max_bytes_at_once) noexcept {
  // Host functions are called in order, so a step that waits for one must not hold up another.
  StepLoad load(resources_.gpu_allowance, turn != nullptr ? nullptr : &gpu_turns_, number);
  try {
    Work work = resources_.work_on(gpu_, stream);
    NodeEnvironment env = resources_.environment(step, work);
    env.limits.max_bytes_at_once = max_bytes_at_once;
    env.turn = turn;
    Outputs outputs = executor_.run(step, feeds, env, resources_.statistics);
    load.done = outputs.done;
    Lookahead::Cost cost = {.device_bytes = load.most_device_bytes(),
                            .slowest_file = load.slowest_file};
    for (const Batch& batch : outputs.batches) {
      if (batch.device() == Device::kGpu) cost.output_bytes += batch.total_bytes();
    }
    return {std::move(outputs), std::nullopt, env.limits.most_bytes_at_once, cost};
  } catch (...) {
    return {.error = current_error()};
  }
}

void Lanes::execute_next(Lock& lock, std::optional<int64_t> max_bytes_at_once) {
  std::optional<CallQueue::Turn> turn;
  if (executor_.has_host_function()) turn.emplace(resources_.calls);
  const size_t place = next_to_start();
  const bool is_new = place == queue_.steps.size();
  const auto queued = is_new ? queue_.begin_step() : queue_.steps[place];
  if (is_new) upcoming_.note_begun(queued->step, queue_.cursor.schedule());
  queued->state = State::kRunning;
  if (place == 0) next_is_wanted_ = false;
  std::vector<Feed> feeds = std::move(queued->feeds);
  const int64_t window_then = window_.size();
  const int64_t number = attempts_begun_++;
  const bool has_time = gpu_ && place > 0 && queue_.steps[place - 1]->state == State::kFinished &&
                        queue_.steps.front()->state == State::kFinished;
  cudaStream_t stream = idle_streams_.front();
  idle_streams_.erase(idle_streams_.begin());
  if (can_start()) wake_lanes_.notify_one();
  lock.unlock();

  const auto start = Clock::now();
  if (has_time) set_priority(*gpu_, stream, Priority::kOrdinary);
  Attempt result =
      attempt(queued->step, feeds, stream, number, turn ? &*turn : nullptr, max_bytes_at_once);
  if (has_time) set_priority(*gpu_, stream, Priority::kHighest);
  turn.reset();
  std::optional<Status> status;
  if (result.error) status = result.error->status();
  const bool crowded = status == Status::kOutOfMemory && window_then > 0;
  const bool again = crowded || status == Status::kInterrupted ||
                     (status == Status::kTimeout && max_bytes_at_once);
  int64_t bytes_fed = 0;
  for (const Feed& feed : feeds) bytes_fed += feed.batch.total_bytes();
  // Before the result shows, so that their release callbacks are due once the caller has seen it.
  if (!again && status != kOutage) feeds.clear();

  lock.lock();
  idle_streams_.push_back(stream);
  if (result.outputs) lookahead_.note_finished(result.cost);
  short_step_.reset();
  if (result.outputs && Clock::now() - start < kShortWork) {
    short_step_ = {bytes_fed, result.most_bytes_at_once};
  }
  if (again) {
    queued->state = State::kWaiting;
    queued->feeds = std::move(feeds);
  } else {
    queued->state = State::kFinished;
    queued->outputs = std::move(result.outputs);
    queued->error = result.error;
    queued->feeds = std::move(feeds);  // After an outage the step may be done again.
  }
  if (crowded) {
    last_out_of_memory_ = result.error;
    narrow_window(window_then);
  } else if (status == Status::kOutOfMemory) {
    last_out_of_memory_.reset();
    window_.reset();
  }
  drop_results_beyond_window();
  if (can_start()) wake_lanes_.notify_one();
  queue_.wake_callers.notify_all();

  if (status == Status::kInterrupted) throw Error(*result.error);
  if (!status && window_then == window_.size() && last_out_of_memory_) {
    const Error cause = *std::exchange(last_out_of_memory_, std::nullopt);
    resources_.warnings.add("prefetch window",
                            cat("there is too little memory for prefetch_queue_depth=",
                                resources_.options.prefetch_queue_depth,
                                ", so later steps wait for earlier ones (", cause.what(), ")"));
  }
}

void Lanes::narrow_window(int64_t size_then) {
  const auto holds_memory = [](const auto& queued) { return queued->state != State::kWaiting; };
  window_.narrow(size_then, std::ranges::count_if(queue_.steps, holds_memory));
}

// Their memory may be what an earlier step lacks. A step that was fed cannot be done again.
void Lanes::drop_results_beyond_window() {
  if (!queue_.inputs.empty() || !window_.is_narrowed()) return;
  for (size_t i = std::max<int64_t>(window_.size(), 1); i < queue_.steps.size(); ++i) {
    QueuedStep& queued = *queue_.steps[i];
    if (!queued.outputs) continue;
    queued.outputs.reset();
    queued.state = State::kWaiting;
  }
}

// ---- Ending ----

void Lanes::join() {
  const std::scoped_lock lock(threads_mutex_);
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

void Lanes::drain() {
  Lock lock(queue_.mutex);
  queue_.wake_callers.wait(lock, [this] { return all_are_idle(); });
  lock.unlock();
  for (const auto& stream : streams_) Event(gpu_, stream->get()).wait();
}

}  // namespace feedline
