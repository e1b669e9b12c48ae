#include "exec/inputs/feeder.h"

#include <algorithm>
#include <utility>

namespace feedline {
namespace {

constexpr int64_t kMostAhead = 65536;

template <class Task>
auto for_input(std::string_view name, const Task& task) {
  try {
    return task();
  } catch (const Error& error) {
    throw error.within(cat("input '", name, "'"));
  }
}

// The feeds of the steps that one makes.
std::vector<Feed> steps_of(Feed feed, const Resources& resources) {
  std::vector<Feed> steps;
  const ExternalInput& input = *feed.input;
  if (input.splitter == nullptr) {
    steps.push_back(std::move(feed));
    return steps;
  }
  require(feed.marks.ticket == 0, "a request is one step, but this input makes several of a feed");
  require(feed.batch.device() == Device::kCpu, "no_copy needs this input's feed in host memory");
  if (feed.batch.ready) feed.batch.ready->wait(&resources.cancelled);
  for (Batch& part :
       input.splitter(feed.batch, input.args, resources.options.batch_size, resources.cancelled)) {
    steps.push_back({.input = feed.input,
                     .batch = std::move(part),
                     .in_place = feed.in_place,
                     .last = false,
                     .marks = feed.marks});
  }
  steps.back().last = feed.last;
  return steps;
}

}  // namespace

void Feeder::feed(std::span<const Named> batches, const FeedOptions& options, Marks marks) {
  Lock lock(queue_.mutex);
  std::vector<Arrival> arrivals = find_inputs(batches);
  const std::shared_ptr<Gpu> gpu = queue_.description->gpu;
  if (making_feed_since_ && std::this_thread::get_id() == run_thread_) {
    const auto since = *std::exchange(making_feed_since_, std::nullopt);
    resources_.statistics.add_wait(Statistics::Wait::kForFeeds, StepQueue::Clock::now() - since);
  }
  lock.unlock();
  for (size_t i = 0; i < batches.size(); ++i) {
    Arrival& arrival = arrivals[i];
    for_input(arrival.name, [&] {
      Batch batch = arrival.input->conform(batches[i].batch, resources_.options.batch_size);
      arrival.intake.emplace(std::move(batch), arrival.input, options, gpu);
    });
  }

  std::vector<EventPtr> reads;
  reads.reserve(options.sync ? arrivals.size() : 0);
  reserve_places(arrivals, options, marks);
  try {
    for (Arrival& arrival : arrivals) {
      arrival.feeds = for_input(arrival.name, [&] {
        Feed feed =
            std::move(*arrival.intake).take(resources_.statistics.traffic, resources_.cancelled);
        feed.marks = marks;
        return steps_of(std::move(feed), resources_);
      });
      const EventPtr& ready = arrival.feeds[0].batch.ready;
      if (options.sync && ready) reads.push_back(ready);
    }
    lock.lock();
    check_one_step(arrivals, marks);
    std::erase_if(reads_, [](const auto& event) { return event.expired(); });
    for (const Arrival& arrival : arrivals) {
      if (const EventPtr& ready = arrival.feeds[0].batch.ready) reads_.push_back(ready);
    }
    settle_places(arrivals, true, lock);
  } catch (...) {
    if (!lock) lock.lock();
    settle_places(arrivals, false, lock);
    throw;
  }
  for (const EventPtr& read : reads) read->wait(&resources_.cancelled);
}

std::vector<Feeder::Arrival> Feeder::find_inputs(std::span<const Named> batches) {
  require(!batches.empty(), "there is no batch to feed");
  std::vector<Arrival> arrivals;
  arrivals.reserve(batches.size());
  for (const auto& [name, batch] : batches) {
    const size_t index = queue_.inputs.find(name);
    require(std::ranges::count(arrivals, index, &Arrival::index) == 0, "input '", name,
            "' is given twice");
    require(batch.size() == batches[0].batch.size(), "input '", name, "' is given ", batch.size(),
            " samples, but input '", batches[0].name, "' is given ", batches[0].batch.size());
    std::shared_ptr<const ExternalInput> input = queue_.inputs.input(index);
    if (!input) input = std::make_shared<ExternalInput>(std::string(name), batch.device());
    arrivals.push_back({name, index, std::move(input)});
  }
  return arrivals;
}

// A feed counts until `run` has delivered its step, so that whether the queue is full does not
// depend on how far the lanes have got.
bool Feeder::has_room(const Arrival& arrival, bool may_wait) const {
  const int64_t depth = resources_.options.input_queue_depth;
  const InputQueues& inputs = queue_.inputs;
  check_not_cancelled(resources_.cancelled);
  require(!inputs.ended(arrival.index), "it has been ended, and takes no more feeds");
  // A debug step holds no feed of an input that its body has yet to declare.
  const int64_t in_steps =
      inputs.input(arrival.index) ? std::ssize(queue_.steps) + std::ssize(queue_.set_aside) : 0;
  if (inputs.undelivered(arrival.index, in_steps) < depth) return true;
  if (in_steps == 0) inputs.check_not_drained();
  if (!may_wait) {
    fail(Status::kQueueFull, "the queue is full: ", depth,
         " feeds (input_queue_depth) are waiting for a run");
  }
  return false;
}

void Feeder::reserve_places(std::span<const Arrival> arrivals, const FeedOptions& options,
                            Marks marks) {
  const auto fits = [&](const Arrival& arrival) {
    const bool may_wait = (arrival.input->blocking || marks.ticket != 0) && !options.no_wait;
    return for_input(arrival.name, [&] { return has_room(arrival, may_wait); });
  };
  Lock lock(queue_.mutex);
  while (!std::ranges::all_of(arrivals, fits)) {
    const Waiting waiting(resources_.statistics, Statistics::Wait::kOfFeeders);
    queue_.wait_as_caller(lock, std::nullopt);
  }
  for (const Arrival& arrival : arrivals) queue_.inputs.reserve(arrival.index);
}

void Feeder::check_one_step(std::span<const Arrival> arrivals, Marks marks) const {
  const InputQueues& inputs = queue_.inputs;
  const int64_t ahead = inputs.queued(arrivals[0].index);
  for (const Arrival& arrival : arrivals) {
    require(inputs.queued(arrival.index) == ahead, "the batches would not be of one step: input '",
            arrivals[0].name, "' holds ", ahead, " earlier feeds, and input '", arrival.name,
            "' holds ", inputs.queued(arrival.index));
  }
  require(!inputs.is_marked(ahead) || (marks.tag == 0 && marks.ticket == 0),
          "the feed of another input has given this step a tag or a ticket already");
}

// It ends with the mutex let go. If it throws, it can be called again to take nothing.
void Feeder::settle_places(std::span<Arrival> arrivals, bool taken, Lock& lock) {
  size_t added = 0;
  try {
    for (; taken && added < arrivals.size(); ++added) {
      queue_.inputs.push(arrivals[added].index, arrivals[added].feeds);
    }
  } catch (...) {
    while (added-- > 0)
      queue_.inputs.undo_push(arrivals[added].index, arrivals[added].feeds.size());
    throw;
  }
  for (const Arrival& arrival : arrivals) queue_.inputs.unreserve(arrival.index);
  producer_.note_fed(lock);
  if (lock) lock.unlock();
  queue_.wake_callers.notify_all();
}

NextFeed Feeder::next_feed(std::string_view name, int64_t ahead) {
  require(ahead >= 0 && ahead <= kMostAhead, "'ahead' is ", ahead, ", expected 0 to ", kMostAhead);
  Lock lock(queue_.mutex);
  const size_t index = queue_.inputs.find(name);
  Schedule schedule = queue_.cursor.schedule();
  // A debug step holds no feed of an input that its body has yet to declare.
  if (!queue_.inputs.input(index)) schedule.move_to(queue_.next_to_deliver());
  queue_.inputs.skip_held(index, schedule);
  if (ahead == 0) {
    queue_.inputs.note_asked(index);
    if (std::this_thread::get_id() == run_thread_) making_feed_since_ = StepQueue::Clock::now();
  }
  const std::shared_ptr<const Description> description = queue_.description;
  lock.unlock();

  for (int64_t i = 0; i < ahead; ++i) schedule.skip(std::nullopt);
  NextFeed next = {schedule.next(std::nullopt)};
  if (const Reader* reader = description->readers.first()) {
    next.indices = reader->indices_of(next.step);
  }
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
