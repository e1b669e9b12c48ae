#include "exec/pipeline.h"

#include <algorithm>
#include <utility>

#include "exec/exit.h"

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

constexpr auto kPollLaggingConsumer = 100us;

}  // namespace

Pipeline::Pipeline(const Graph& graph, const Args& overrides)
    : executor_(make_plan(graph.with(overrides))),
      lag_(executor_.plan().outputs.size()),
      inputs_(executor_.plan().inputs),
      schedule_(executor_.plan().options, executor_.shard()) {
  const std::shared_ptr<Gpu>& gpu = executor_.gpu();
  const int lanes = executor_.plan().options.prefetch_queue_depth;
  for (int i = 0; i < lanes; ++i) {
    idle_streams_.push_back(gpu ? streams_.emplace_back(gpu->context()).get() : nullptr);
  }
  try {
    for (int i = 0; i < lanes; ++i) threads_.emplace_back([this] { run_lane(); });
    stop_at_exit(*this, gpu != nullptr);
  } catch (...) {
    stop();
    throw;
  }
}

Pipeline::~Pipeline() {
  stop();
  Reclaimer::instance().collect();  // So that the pools can go now, if nothing else needs them.
  forget_at_exit(*this);
}

void Pipeline::feed(std::string_view name, const Batch& batch, const FeedOptions& options) {
  const size_t index = inputs_.find(name);
  const ExternalInput& input = executor_.plan().inputs[index];
  try {
    Intake intake(input.conform(batch, executor_.plan().options.batch_size), input, options,
                  executor_.gpu());
    reserve_place(index, input.blocking && !options.no_wait);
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
  const int64_t depth = executor_.plan().options.input_queue_depth;
  Lock lock(mutex_);
  while (true) {
    check_not_cancelled(cancelled_);
    require(!inputs_.ended(input), "it has been ended, and takes no more feeds");
    if (inputs_.held(input) + std::ssize(started_) < depth) break;
    if (started_.empty()) inputs_.check_not_drained();
    if (!wait) {
      fail(Status::kQueueFull, "the queue is full: ", depth,
           " feeds (input_queue_depth) are waiting for a run");
    }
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
  const size_t count = executor_.plan().inputs.size();
  require(name || count > 0, "the pipeline has no external input to end");
  const size_t first = name ? inputs_.find(*name) : 0;
  const Lock lock(mutex_);
  for (size_t i = first; i < (name ? first + 1 : count); ++i) inputs_.end(i);
  wake_callers_.notify_all();
}

bool Pipeline::can_start() const {
  return inputs_.complete() > 0 && !idle_streams_.empty() &&
         std::ssize(started_) < executor_.plan().options.prefetch_queue_depth;
}

bool Pipeline::suits_caller(bool has_timeout) const {
  if (!has_timeout) return true;
  return !executor_.shard() && inputs_.next_bytes() <= bytes_of_short_work_ &&
         !(executor_.works_on_host() && inputs_.next_is_unready());
}

void Pipeline::note_run_called() {
  const bool follows = !executor_.plan().inputs.empty() &&
                       inputs_.complete() + started_.size() == 1 &&
                       Clock::now() < last_fed_ + kRightAfter;
  // Either way, a lane has to change how it waits.
  if (std::exchange(run_follows_feed_, follows) != follows) wake_lanes_.notify_one();
}

Outputs Pipeline::run(std::optional<std::chrono::milliseconds> timeout) {
  const auto deadline = Clock::now() + timeout.value_or(0ms);
  if (lag_.too_large()) Reclaimer::instance().collect();
  Lock lock(mutex_);
  note_run_called();
  while (true) {
    check_not_cancelled(cancelled_);
    if (!started_.empty()) {
      if (started_.front()->outputs || started_.front()->error) return deliver(lock);
    } else if (inputs_.complete() == 0) {
      inputs_.refuse_to_wait();
    } else if (can_start() && !lag_.too_large() && suits_caller(timeout.has_value())) {
      ++executor_.statistics().iterations_on_caller;
      execute_next(lock);
      continue;
    } else {
      run_follows_feed_ = false;
      wake_lanes_.notify_one();
    }
    if (timeout && Clock::now() >= deadline) {
      fail(Status::kTimeout, "no iteration was ready within ", timeout->count(), " ms");
    }
    if (timeout) {
      wake_callers_.wait_until(lock, deadline);
    } else {
      wake_callers_.wait(lock);
    }
  }
}

Outputs Pipeline::deliver(Lock& lock) {
  const std::shared_ptr<Iteration> iteration = std::move(started_.front());
  started_.pop_front();
  const bool wake_lane = can_start();
  lock.unlock();
  if (wake_lane) wake_lanes_.notify_one();
  wake_callers_.notify_all();
  ++executor_.statistics().iterations;
  if (iteration->error) {
    ++executor_.statistics().failed_iterations;
    throw Error(iteration->error->status(), iteration->error->what());
  }
  lag_.watch(iteration->outputs->batches);
  return std::move(*iteration->outputs);
}

void Pipeline::execute_next(Lock& lock) {
  const int64_t bytes = inputs_.next_bytes();
  std::vector<Feed> feeds = inputs_.pop();
  std::optional<Schedule::Fed> fed;
  if (!feeds.empty()) fed = {feeds[0].batch.size(), std::ranges::any_of(feeds, &Feed::last)};
  const Step step = schedule_.next(fed);
  const auto iteration = started_.emplace_back(std::make_shared<Iteration>(step.position));
  cudaStream_t stream = idle_streams_.front();
  idle_streams_.pop_front();
  if (can_start()) wake_lanes_.notify_one();
  lock.unlock();

  const auto start = Clock::now();
  Iteration result = {step.position};
  try {
    result.outputs = executor_.run(step, feeds, stream, cancelled_);
  } catch (...) {
    result.error = current_error();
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
      wake_lanes_.wait(lock);
    } else if (lag_.too_large()) {
      wake_lanes_.wait_for(lock, kPollLaggingConsumer);
      lock.unlock();
      Reclaimer::instance().collect();
      lock.lock();
    } else {
      execute_next(lock);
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

void Pipeline::set_epoch(int64_t epoch) {
  require(epoch >= 0 && epoch < INT64_MAX / 2, "'epoch' is ", epoch, ", expected 0 to 2^62");
  std::vector<Feed> feeds;
  std::deque<std::shared_ptr<Iteration>> started;  // Both are dropped once the lock is.
  const Lock lock(mutex_);
  check_not_cancelled(cancelled_);
  const Position next = next_to_deliver();
  // Training loops call it before each epoch, when the right batches are already prefetched.
  if (next.epoch == epoch && next.step == 0 && executor_.plan().inputs.empty()) return;
  feeds = inputs_.pop_all();
  started.swap(started_);
  schedule_.start_epoch(epoch);
  wake_lanes_.notify_one();
  wake_callers_.notify_all();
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
  Lock lock(mutex_);
  // Other callers may be in the middle of an iteration or a feed.
  wake_callers_.wait(lock, [this] {
    return std::ssize(idle_streams_) == executor_.plan().options.prefetch_queue_depth &&
           !inputs_.any_reserved();
  });
  const std::vector<Feed> feeds = inputs_.pop_all();
  const auto started = std::exchange(started_, {});
  const auto feed_events = std::exchange(feed_events_, {});
  lock.unlock();
  for (const auto& weak : feed_events) {
    if (const EventPtr event = weak.lock()) event->wait();
  }
  for (const Stream& stream : streams_) Event(executor_.gpu(), stream.get()).wait();
}

}  // namespace feedline
