#include "exec/pipeline.h"

#include <algorithm>
#include <utility>

#include "device/reclaimer.h"
#include "exec/exit.h"
#include "exec/shared.h"

namespace feedline {
namespace {

using namespace std::chrono_literals;

// Handing an iteration to a sleeping lane and back takes over 100 µs. So while the caller keeps
// calling `run` right after each feed, feeds wake no lane, and `run` does the work itself. The
// lanes look in now and then, in case the caller has changed its ways.
constexpr auto kRightAfter = 100us;
constexpr auto kLookInEvery = 1ms;
constexpr auto kStopLookingAfter = 20ms;

// `run` cannot break off work that it does itself, so with a timeout it takes only feeds of
// about the size of the last ones, and only if those took less than this.
constexpr auto kShortWork = 500us;

void poll_lagging_consumer(std::condition_variable& wake, std::unique_lock<std::mutex>& lock) {
  wake.wait_for(lock, 100us);
  lock.unlock();
  Reclaimer::collect();
  lock.lock();
}

}  // namespace

Pipeline::Pipeline(const Graph& graph, const Args& overrides)
    : executor_(graph.with(overrides)),
      lag_(options().debug ? kMostOutputs : executor_.plan().outputs.size()),
      inputs_(executor_.plan().inputs, options().debug),
      schedule_(executor_.readers().schedule()) {
  const std::shared_ptr<Gpu>& gpu = executor_.gpu();
  const int lanes = options().debug ? 0 : options().prefetch_queue_depth;
  for (int i = 0; i < lanes; ++i) {
    idle_streams_.push_back(gpu ? streams_.emplace_back(gpu->context()).get() : nullptr);
  }
  threads_.reserve(lanes);
  try {
    for (int i = 0; i < lanes; ++i) threads_.push_back(start_thread([this] { run_lane(); }));
    stop_at_exit(*this, gpu != nullptr);
  } catch (...) {
    stop();
    throw;
  }
}

Pipeline::~Pipeline() {
  stop();
  Reclaimer::collect();  // So that the pools can go now, if nothing else needs them.
  forget_at_exit(*this);
}

void Pipeline::feed(std::string_view name, const Batch& batch, const FeedOptions& options) {
  Lock lock(mutex_);
  const size_t index = inputs_.find(name);
  std::shared_ptr<const ExternalInput> input = inputs_.input(index);
  const std::shared_ptr<Gpu> gpu = executor_.gpu();
  lock.unlock();
  if (!input) input = std::make_shared<ExternalInput>(std::string(name), batch.device());
  try {
    Intake intake(input->conform(batch, executor_.options().batch_size), input, options, gpu);
    reserve_place(index, input->blocking && !options.no_wait);
    EventPtr read;
    try {
      Feed feed = std::move(intake).take(executor_.statistics().traffic, cancelled_);
      read = feed.batch.ready;
      settle_place(index, std::move(feed));
    } catch (...) {
      settle_place(index, std::nullopt);
      throw;
    }
    if (options.sync && read) read->wait(&cancelled_);
  } catch (const Error& error) {
    throw error.within(cat("input '", name, "'"));
  }
}

// A feed counts until `run` has delivered its iteration, so that whether the queue is full does
// not depend on how far the lanes have got.
void Pipeline::reserve_place(size_t input, bool wait) {
  const int64_t depth = options().input_queue_depth;
  Lock lock(mutex_);
  while (true) {
    check_not_cancelled(cancelled_);
    require(!inputs_.ended(input), "it has been ended, and takes no more feeds");
    // A debug step holds no feed of an input that its body has yet to declare.
    const int64_t in_steps = inputs_.input(input) ? std::ssize(started_) : 0;
    if (inputs_.held(input) + in_steps < depth) break;
    if (started_.empty()) inputs_.check_not_drained();
    if (!wait) {
      fail(Status::kQueueFull, "the queue is full: ", depth,
           " feeds (input_queue_depth) are waiting for a run");
    }
    const Waiting waiting(executor_.statistics(), Statistics::Wait::kOfFeeders);
    wake_callers_.wait(lock);
  }
  inputs_.reserve(input);
}

void Pipeline::settle_place(size_t input, std::optional<Feed> feed) {
  Lock lock(mutex_);
  if (feed && feed->batch.ready) {
    std::erase_if(feed_events_, [](const auto& event) { return event.expired(); });
    feed_events_.push_back(feed->batch.ready);
  }
  inputs_.settle(input, std::move(feed));
  last_fed_ = Clock::now();
  if (inputs_.complete() + started_.size() > 1) run_follows_feed_ = false;
  const bool wake_lane = !run_follows_feed_ && can_start();
  lock.unlock();
  if (wake_lane) wake_lanes_.notify_one();
  wake_callers_.notify_all();
}

void Pipeline::end_input(std::optional<std::string_view> name) {
  const Lock lock(mutex_);
  name ? inputs_.end(inputs_.find(*name)) : inputs_.end_all();
  wake_callers_.notify_all();
}

bool Pipeline::can_start() const {
  return inputs_.complete() > 0 && !idle_streams_.empty() &&
         std::ssize(started_) < options().prefetch_queue_depth;
}

bool Pipeline::suits_caller(bool has_timeout) const {
  if (!has_timeout) return true;
  return !executor_.description()->shard && inputs_.next_bytes() <= bytes_of_short_work_ &&
         !(executor_.works_on_host() && inputs_.next_is_unready());
}

void Pipeline::note_run_called() {
  const bool follows = !executor_.plan().inputs.empty() &&
                       inputs_.complete() + started_.size() == 1 &&
                       Clock::now() < last_fed_ + kRightAfter;
  // Either way, a lane has to change how it waits.
  if (std::exchange(run_follows_feed_, follows) != follows) wake_lanes_.notify_one();
}

Statistics::Wait Pipeline::reason_to_wait() const {
  if (!started_.empty()) return Statistics::Wait::kForLoader;
  if (inputs_.complete() == 0) return Statistics::Wait::kForFeeds;
  return lag_.too_large() ? Statistics::Wait::kForConsumerStreams : Statistics::Wait::kForLoader;
}

Outputs Pipeline::run(std::optional<std::chrono::milliseconds> timeout) {
  const auto deadline = Clock::now() + timeout.value_or(0ms);
  if (lag_.too_large()) Reclaimer::collect();
  Lock lock(mutex_);
  note_run_called();
  for (bool first_look = true;; first_look = false) {
    check_not_cancelled(cancelled_);
    if (!started_.empty() && (started_.front()->outputs || started_.front()->error)) {
      return deliver(lock, first_look && !options().debug);
    }
    const bool step_due = options().debug && (open_step_ || inputs_.complete() > 0);
    if (step_due && !lag_.too_large()) ask_for_step();
    const Waiting waiting(executor_.statistics(), reason_to_wait());
    if (started_.empty() && inputs_.complete() == 0) {
      inputs_.refuse_to_wait();
    } else if (started_.empty()) {
      if (can_start() && !lag_.too_large() && suits_caller(timeout.has_value())) {
        ++executor_.statistics().iterations_on_caller;
        execute_next(lock);
        continue;
      }
      run_follows_feed_ = false;
      wake_lanes_.notify_one();
    }
    if (timeout && Clock::now() >= deadline) {
      fail(Status::kTimeout, "no iteration was ready within ", timeout->count(), " ms");
    }
    if (step_due) {
      poll_lagging_consumer(wake_callers_, lock);
    } else if (timeout) {
      wake_callers_.wait_until(lock, deadline);
    } else {
      wake_callers_.wait(lock);
    }
  }
}

Outputs Pipeline::deliver(Lock& lock, bool was_finished) {
  const std::shared_ptr<Iteration> iteration = std::move(started_.front());
  started_.pop_front();
  const bool wake_lane = can_start();
  lock.unlock();
  if (wake_lane) wake_lanes_.notify_one();
  wake_callers_.notify_all();
  if (iteration->error) {
    executor_.statistics().add_delivery(true, 0, false);
    throw Error(*iteration->error);
  }
  Outputs& outputs = *iteration->outputs;
  const EventPtr done = std::exchange(outputs.done, nullptr);
  executor_.statistics().add_delivery(false, std::ssize(outputs.skipped),
                                      was_finished && done && !done->done());
  lag_.watch(outputs.batches);
  return std::move(outputs);
}

std::optional<Schedule::Fed> Pipeline::fed_by(const std::vector<Feed>& feeds) {
  if (feeds.empty()) return std::nullopt;
  return Schedule::Fed{feeds[0].batch.size(), std::ranges::any_of(feeds, &Feed::last)};
}

void Pipeline::execute_next(Lock& lock) {
  const int64_t bytes = inputs_.next_bytes();
  const auto iteration = started_.emplace_back(std::make_shared<Iteration>(schedule_.position()));
  cudaStream_t stream = idle_streams_.front();
  idle_streams_.erase(idle_streams_.begin());

  const auto start = Clock::now();
  Iteration result = {iteration->position};
  std::vector<Feed> feeds;
  try {
    feeds = inputs_.pop();
    const Step step = schedule_.next(fed_by(feeds));
    if (can_start()) wake_lanes_.notify_one();
    lock.unlock();
    result.outputs = executor_.run(step, feeds, stream, cancelled_);
  } catch (...) {
    result.error = current_error();
    if (lock) lock.unlock();
  }
  // Before the result shows, so that their release callbacks are due once the caller has seen it.
  feeds.clear();

  lock.lock();
  bytes_of_short_work_ = result.outputs && Clock::now() - start < kShortWork ? 2 * bytes : -1;
  *iteration = std::move(result);
  idle_streams_.push_back(stream);
  if (can_start()) wake_lanes_.notify_one();
  wake_callers_.notify_all();
}

void Pipeline::run_lane() {
  executor_.prepare_thread()();
  Lock lock(mutex_);
  while (!cancelled_) {
    if (run_follows_feed_) {
      const auto since_fed = Clock::now() - last_fed_;
      run_follows_feed_ = since_fed < (can_start() ? kRightAfter : kStopLookingAfter);
    }
    if (run_follows_feed_) {
      wake_lanes_.wait_for(lock, kLookInEvery);
    } else if (!can_start()) {
      const Waiting waiting(executor_.statistics(), Statistics::Wait::kOfLanes);
      wake_lanes_.wait(lock);
    } else if (lag_.too_large()) {
      poll_lagging_consumer(wake_lanes_, lock);
    } else {
      try {
        execute_next(lock);
      } catch (const std::bad_alloc&) {
        wake_lanes_.wait_for(lock, kLookInEvery);  // Nothing has changed, so it can try again.
      }
    }
  }
}

Position Pipeline::next_to_deliver() const {
  return started_.empty() ? schedule_.position() : started_.front()->position;
}

Position Pipeline::position() const {
  const Lock lock(mutex_);
  return next_to_deliver();
}

std::shared_ptr<const Description> Pipeline::description() const {
  const Lock lock(mutex_);
  return executor_.description();
}

std::string Pipeline::statistics_json() {
  Lock lock(mutex_);
  const std::shared_ptr<Gpu> gpu = executor_.gpu();
  lock.unlock();
  return executor_.statistics().to_json(gpu.get());
}

Pipeline::Undelivered Pipeline::take_undelivered() {
  return {inputs_.pop_all(), std::exchange(started_, {}), std::exchange(open_step_, nullptr)};
}

// It ends with the lock let go, so that what it drops is freed without it.
void Pipeline::move_to(Position position, Lock& lock) {
  const Undelivered dropped = take_undelivered();
  schedule_ = executor_.readers().schedule(restored_seeds_);
  schedule_.move_to(position);
  wake_lanes_.notify_one();
  wake_callers_.notify_all();
  lock.unlock();
}

void Pipeline::set_epoch(int64_t epoch) {
  check_epoch(epoch);
  Lock lock(mutex_);
  check_not_cancelled(cancelled_);
  const Position next = next_to_deliver();
  // Training loops call it before each epoch, when the right batches are already prefetched.
  if (next.epoch == epoch && next.offset == 0 && next.step == 0 && inputs_.empty() && !open_step_)
    return;
  move_to({epoch}, lock);
}

// The lanes go on meanwhile, as this may take long, and what it reads no longer changes.
Identity Pipeline::known_identity(Lock& lock) const {
  lock.unlock();
  const Identity identity = identity_of(executor_);
  lock.lock();
  return identity;
}

Checkpoint Pipeline::checkpoint() const {
  Lock lock(mutex_);
  const bool unknown = options().debug && !body_.known();
  require(!unknown || unchecked_restore_.has_value(),
          "a debug pipeline has no checkpoint before its body has run once");
  const Identity identity = unknown ? unchecked_restore_->identity : known_identity(lock);
  return {next_to_deliver(), schedule_.seeds(), identity};
}

void Pipeline::restore(const Checkpoint& checkpoint) {
  Lock lock(mutex_);
  check_not_cancelled(cancelled_);
  if (options().debug && !body_.known()) {
    unchecked_restore_ = {checkpoint.identity, unchecked_restore_
                                                   ? unchecked_restore_->position_before
                                                   : next_to_deliver()};
  } else {
    check_identity(checkpoint.identity, known_identity(lock));
  }
  restored_seeds_ = checkpoint.seeds;
  move_to(checkpoint.position, lock);
}

void Pipeline::cancel() {
  const Lock lock(mutex_);
  cancelled_ = true;
  wake_lanes_.notify_all();
  wake_callers_.notify_all();
}

void Pipeline::stop() {
  cancel();
  const std::scoped_lock lock(threads_mutex_);
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

void Pipeline::close() {
  stop();
  const std::scoped_lock no_call_running(body_mutex_);
  Lock lock(mutex_);
  // Other callers may be in the middle of an iteration or a feed.
  wake_callers_.wait(lock, [this] {
    return (options().debug || std::ssize(idle_streams_) == options().prefetch_queue_depth) &&
           !inputs_.any_reserved();
  });
  const Undelivered dropped = take_undelivered();
  const auto feed_events = std::exchange(feed_events_, {});
  lock.unlock();
  for (const auto& weak : feed_events) {
    if (const EventPtr event = weak.lock()) event->wait();
  }
  for (const Stream& stream : streams_) Event(executor_.gpu(), stream.get()).wait();
  if (options().debug && executor_.gpu())
    Event(executor_.gpu(), shared_stream(executor_.gpu())).wait();
}

}  // namespace feedline
