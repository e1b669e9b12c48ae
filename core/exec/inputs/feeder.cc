#include "exec/inputs/feeder.h"

#include <utility>

namespace feedline {

void Feeder::feed(std::string_view name, const Batch& batch, const FeedOptions& options) {
  Lock lock(queue_.mutex);
  const size_t index = queue_.inputs.find(name);
  std::shared_ptr<const ExternalInput> input = queue_.inputs.input(index);
  const std::shared_ptr<Gpu> gpu = queue_.description->gpu;
  if (making_feed_since_ && std::this_thread::get_id() == run_thread_) {
    const auto since = *std::exchange(making_feed_since_, std::nullopt);
    resources_.statistics.add_wait(Statistics::Wait::kForFeeds, StepQueue::Clock::now() - since);
  }
  lock.unlock();
  if (!input) input = std::make_shared<ExternalInput>(std::string(name), batch.device());
  try {
    Intake intake(input->conform(batch, resources_.options.batch_size), input, options, gpu);
    reserve_place(index, input->blocking && !options.no_wait);
    EventPtr read;
    try {
      Feed feed = std::move(intake).take(resources_.statistics.traffic, resources_.cancelled);
      read = feed.batch.ready;
      settle_place(index, std::move(feed));
    } catch (...) {
      settle_place(index, std::nullopt);
      throw;
    }
    if (options.sync && read) read->wait(&resources_.cancelled);
  } catch (const Error& error) {
    throw error.within(cat("input '", name, "'"));
  }
}

// A feed counts until `run` has delivered its step, so that whether the queue is full does not
// depend on how far the lanes have got.
void Feeder::reserve_place(size_t input, bool wait) {
  const int64_t depth = resources_.options.input_queue_depth;
  InputQueues& inputs = queue_.inputs;
  Lock lock(queue_.mutex);
  while (true) {
    check_not_cancelled(resources_.cancelled);
    require(!inputs.ended(input), "it has been ended, and takes no more feeds");
    // A debug step holds no feed of an input that its body has yet to declare.
    const int64_t in_steps = inputs.input(input) ? std::ssize(queue_.steps) : 0;
    if (inputs.held(input) + in_steps < depth) break;
    if (queue_.steps.empty()) inputs.check_not_drained();
    if (!wait) {
      fail(Status::kQueueFull, "the queue is full: ", depth,
           " feeds (input_queue_depth) are waiting for a run");
    }
    const Waiting waiting(resources_.statistics, Statistics::Wait::kOfFeeders);
    queue_.wait_as_caller(lock, std::nullopt);
  }
  inputs.reserve(input);
}

void Feeder::settle_place(size_t input, std::optional<Feed> feed) {
  Lock lock(queue_.mutex);
  if (feed && feed->batch.ready) {
    std::erase_if(reads_, [](const auto& event) { return event.expired(); });
    reads_.push_back(feed->batch.ready);
  }
  queue_.inputs.settle(input, std::move(feed));
  producer_.note_fed(lock);
  if (lock) lock.unlock();
  queue_.wake_callers.notify_all();
}

NextFeed Feeder::next_feed(std::string_view name) {
  Lock lock(queue_.mutex);
  const size_t index = queue_.inputs.find(name);
  Schedule schedule = queue_.cursor.schedule();
  // A debug step holds no feed of an input that its body has yet to declare.
  if (!queue_.inputs.input(index)) schedule.move_to(queue_.next_to_deliver());
  queue_.inputs.skip_held(index, schedule);
  queue_.inputs.note_asked(index);
  if (std::this_thread::get_id() == run_thread_) making_feed_since_ = StepQueue::Clock::now();
  const std::shared_ptr<const Description> description = queue_.description;
  lock.unlock();

  NextFeed next = {schedule.next(std::nullopt)};
  const std::optional<Share> share = description->readers.share();
  next.first_sample = next.step.position.offset / (share ? share->num_ranks : 1);
  if (share) next.indices = description->readers.first()->indices_of(next.step);
  return next;
}

void Feeder::end_input(std::optional<std::string_view> name) {
  const Lock lock(queue_.mutex);
  name ? queue_.inputs.end(queue_.inputs.find(*name)) : queue_.inputs.end_all();
  queue_.wake_callers.notify_all();
}

void Feeder::drain() {
  Lock lock(queue_.mutex);
  queue_.wake_callers.wait(lock, [this] { return !queue_.inputs.any_reserved(); });
  const auto reads = std::exchange(reads_, {});
  lock.unlock();
  for (const auto& weak : reads) {
    if (const EventPtr event = weak.lock()) event->wait();
  }
}

}  // namespace feedline
