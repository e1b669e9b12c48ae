// A running graph: feeds come in, a producer computes steps, and outputs leave in order.
#pragma once

#include <chrono>
#include <optional>

#include "exec/declared_outputs.h"
#include "exec/inputs/feeder.h"
#include "exec/producer.h"
#include "exec/skip_tally.h"

namespace feedline {

// Every method may be called from any thread. feedline.h says what each of them means.
class Pipeline {
 public:
  using Timeout = std::optional<std::chrono::milliseconds>;

  // With a checkpoint, nothing before its position is ever read.
  Pipeline(const Graph& graph, const std::optional<Checkpoint>& start);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  Feeder& feeder() { return feeder_; }
  Producer& producer() { return *producer_; }

  // `loop_epoch` is what `begin_loop` gave, if the call is part of a loop.
  Outputs run(Timeout timeout, std::optional<int64_t> loop_epoch = std::nullopt);

  // The step of one feed, whatever other steps are before it.
  Outputs collect(int64_t ticket, Timeout timeout);

  // Returns the epoch that the loop goes through.
  int64_t begin_loop(bool feeds_restart);

  void set_epoch(int64_t epoch);
  void set_indices(int64_t epoch, std::vector<int64_t> indices, const Args& options);
  Checkpoint checkpoint() const;
  void restore(const Checkpoint& checkpoint);
  void cancel();

  // Cancels, and waits for the producer's threads.
  void stop();

  // Stops, drops what is queued, and waits until no stream reads the caller's memory for us.
  void close();

  // The position of the step that `run` delivers next.
  Position position() const;

  // The length of that step's epoch, for this rank. It is 0 while no indices have been set.
  Cursor::Length length();
  std::shared_ptr<const Description> description() const;
  Resources& resources() { return resources_; }
  std::string statistics_json();

 private:
  Outputs wait_for_step(int64_t ticket, Timeout timeout, std::optional<int64_t> loop_epoch);
  void enter_loop(int64_t epoch);
  Statistics::Wait reason_to_wait() const;
  std::shared_ptr<QueuedStep> pop_finished();
  Outputs deliver(QueuedStep& queued, Lock& lock, bool was_ready);
  template <class Move>
  void move(Lock& lock, const Move& move_cursor);
  void warn_if_fed_by_hand(const StepQueue::Undelivered& dropped);
  void move_to_epoch(int64_t epoch, Lock& lock);
  std::optional<Identity> identity(Lock& lock) const;

  const DeclaredOutputs declared_outputs_;
  Resources resources_;
  StepQueue queue_;
  std::unique_ptr<Producer> producer_;
  Feeder feeder_;

  // The queue's mutex guards these.
  SkipTally skips_;
  std::optional<Position> loop_start_;  // Where the latest loop asked for its first step.
};

}  // namespace feedline
