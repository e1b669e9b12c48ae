// The way into a pipeline: finding room for a feed, and telling what the next one is for.
#pragma once

#include <thread>

#include "exec/producer.h"

namespace feedline {

// The step that an input's next feed will be part of.
struct NextFeed {
  Step step;
  int64_t first_sample;          // How many of this rank's samples come before it in the epoch.
  std::vector<int64_t> indices;  // In the data set. Empty without a reader.
};

// Every method may be called from any thread.
class Feeder {
 public:
  Feeder(Resources& resources, StepQueue& queue, Producer& producer)
      : resources_(resources), queue_(queue), producer_(producer) {}

  void feed(std::string_view name, const Batch& batch, const FeedOptions& options);
  NextFeed next_feed(std::string_view name);

  // Without a name, every input.
  void end_input(std::optional<std::string_view> name);

  // With the queue's mutex held: this thread calls `run`. The time that it takes from `next_feed`
  // to its feeds is time that `run` waits for feeds.
  void note_run_called() { run_thread_ = std::this_thread::get_id(); }

  // Once cancelled: waits for the feeds under way, and until no caller's stream is copying one.
  void drain();

 private:
  void reserve_place(size_t input, bool wait);
  void settle_place(size_t input, std::optional<Feed> feed);

  Resources& resources_;
  StepQueue& queue_;
  Producer& producer_;

  // The queue's mutex guards these.
  std::thread::id run_thread_;
  std::optional<StepQueue::Clock::time_point> making_feed_since_;  // On `run_thread_`.
  // The feeds' reads on callers' streams. The memory that one uses holds its event until it is
  // over.
  std::vector<std::weak_ptr<const Event>> reads_;
};

}  // namespace feedline
