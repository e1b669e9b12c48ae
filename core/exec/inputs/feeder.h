// The way into a pipeline: finding room for a feed, and telling what the next one is for.
#pragma once

#include <thread>

#include "exec/producer.h"

namespace feedline {

// The step that an input's next feed will be part of.
struct NextFeed {
  Step step;
  std::vector<int64_t> indices;  // In the data set. Empty without a reader.
};

// Every method may be called from any thread.
class Feeder {
 public:
  Feeder(Resources& resources, StepQueue& queue, Producer& producer)
      : resources_(resources), queue_(queue), producer_(producer) {}

  struct Named {
    std::string_view name;
    const Batch& batch;
  };

  // All the batches become part of one step, or none is taken. With a ticket in `marks`, it waits
  // for room whether or not the inputs are blocking.
  void feed(std::span<const Named> batches, const FeedOptions& options, Marks marks = {});
  int64_t new_ticket() { return ++tickets_; }

  // With `ahead`, it is the feed that many after the next.
  NextFeed next_feed(std::string_view name, int64_t ahead);

  // Without a name, every input.
  void end_input(std::optional<std::string_view> name);

  // With the queue's mutex held: this thread calls `run`. The time that it takes from `next_feed`
  // to its feeds is time that `run` waits for feeds.
  void note_run_called() { run_thread_ = std::this_thread::get_id(); }

  // Once cancelled: waits for the feeds under way, and until no caller's stream is copying one.
  void drain();

 private:
  // One batch on its way in.
  struct Arrival {
    std::string_view name;
    size_t index;
    std::shared_ptr<const ExternalInput> input;
    std::optional<Intake> intake = {};
    std::vector<Feed> feeds = {};  // One, unless its input splits it.
  };

  std::vector<Arrival> find_inputs(std::span<const Named> batches);
  bool has_room(const Arrival& arrival, bool may_wait) const;
  void reserve_places(std::span<const Arrival> arrivals, const FeedOptions& options, Marks marks);
  void check_one_step(std::span<const Arrival> arrivals, Marks marks) const;
  void settle_places(std::span<Arrival> arrivals, bool taken, Lock& lock);

  Resources& resources_;
  StepQueue& queue_;
  Producer& producer_;
  std::atomic<int64_t> tickets_ = 0;

  // The queue's mutex guards these.
  std::thread::id run_thread_;
  std::optional<StepQueue::Clock::time_point> making_feed_since_;  // On `run_thread_`.
  // The feeds' reads on callers' streams. The memory that one uses holds its event until it is
  // over.
  std::vector<std::weak_ptr<const Event>> reads_;
};

}  // namespace feedline
