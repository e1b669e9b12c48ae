// What a pipeline and its producer share: the feeds that wait, and the steps not yet delivered.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "exec/cursor.h"
#include "exec/inputs/input_queues.h"
#include "exec/outputs.h"

namespace feedline {

using Lock = std::unique_lock<std::mutex>;

struct QueuedStep {
  enum class State : uint8_t { kWaiting, kRunning, kFinished };

  const Step step;
  std::vector<Feed> feeds = {};  // Whoever computes the step takes them.
  bool fed_by_hand = false;      // One of its feeds was; see Feed::by_hand.
  Marks marks = {};
  State state = State::kWaiting;
  std::optional<Outputs> outputs = {};  // One of these two is set when it has finished.
  std::optional<Error> error = {};
};

// The one mutex guards all members. It is never held across a copy, a kernel launch or a wait for
// the GPU.
struct StepQueue {
  using Clock = std::chrono::steady_clock;

  // What is dropped when the pipeline moves. It is best destroyed with the mutex let go.
  struct Undelivered {
    std::vector<Feed> feeds;
    std::deque<std::shared_ptr<QueuedStep>> steps;
  };

  // It has no inputs or readers until `describe`.
  explicit StepQueue(const Options& options);

  // Publishes a description. The cursor keeps its position, and takes its readers.
  void describe(Description fuller);

  // Whether the cursor's step has its feeds and its indices.
  bool can_begin_step() const {
    return inputs.complete() > 0 && !cursor.schedule().lacks_indices();
  }

  // Adds the cursor's step, with the feeds for it, which must be complete. If it throws, nothing
  // has changed.
  std::shared_ptr<QueuedStep> begin_step();

  // Takes a step out of those set aside: the one with the ticket, or for 0 the first with none.
  std::shared_ptr<QueuedStep> take_set_aside(int64_t ticket);

  // Whether the step with this ticket has been fed, and is not yet set aside or collected.
  bool awaits(int64_t ticket) const;

  Position next_to_deliver() const;
  Undelivered take_undelivered();

  // Sleeps until `wake_callers` is notified, or at most until the deadline. Throws if the thread's
  // interrupt check says so, with the mutex let go.
  void wait_as_caller(Lock& lock, std::optional<Clock::time_point> deadline);

  mutable std::mutex mutex;
  std::condition_variable wake_callers;
  std::shared_ptr<const Description> description;
  InputQueues inputs;
  Cursor cursor;
  std::deque<std::shared_ptr<QueuedStep>> steps;  // Begun but not delivered, oldest first.

  // Finished steps that a caller found in the way of its own, and left for their owners.
  std::deque<std::shared_ptr<QueuedStep>> set_aside;
};

}  // namespace feedline
