// A running graph: feeds come in, lanes prefetch iterations, and outputs leave in order.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "exec/body.h"
#include "exec/consumer_lag.h"
#include "exec/executor.h"
#include "exec/input_queues.h"
#include "exec/read_ahead.h"

namespace feedline {

// Every method may be called from any thread. One mutex guards the queues, and is never held
// across a copy, a kernel launch or a wait for the GPU.
class Pipeline {
 public:
  Pipeline(const Graph& graph, const Args& overrides);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  void feed(std::string_view name, const Batch& batch, const FeedOptions& options);

  // Without a name, every input.
  void end_input(std::optional<std::string_view> name);

  Outputs run(std::optional<std::chrono::milliseconds> timeout);

  // Debug mode, as feedline.h describes it.
  std::vector<Batch> run_in_step(const std::shared_ptr<const Op>& op,
                                 std::span<const Batch> inputs);
  void end_step(std::span<const Batch> results, std::vector<std::string> names);

  void set_epoch(int64_t epoch);
  Checkpoint checkpoint() const;
  void restore(const Checkpoint& checkpoint);
  void cancel();

  // Cancels, and waits for the lanes' threads.
  void stop();

  // Stops, drops what is queued, and waits until no stream reads the caller's memory for us.
  void close();

  // Of the iteration that `run` delivers next.
  Position position() const;
  const Options& options() const { return executor_.options(); }
  std::shared_ptr<const Description> description() const;
  std::string statistics_json();

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Iteration {
    Position position;
    std::optional<Outputs> outputs = {};  // One of these two is set when it has finished.
    std::optional<Error> error = {};
  };

  struct Undelivered {
    std::vector<Feed> feeds;
    std::deque<std::shared_ptr<Iteration>> started;
    std::shared_ptr<OpenStep> open_step;
  };

  void reserve_place(size_t input, bool wait);
  void settle_place(size_t input, std::optional<Feed> feed);
  bool can_start() const;
  bool suits_caller(bool has_timeout) const;
  void note_run_called();
  void execute_next(Lock& lock);
  Outputs deliver(Lock& lock, bool was_finished);
  Statistics::Wait reason_to_wait() const;
  void run_lane();
  Position next_to_deliver() const;
  Undelivered take_undelivered();
  void move_to(Position position, Lock& lock);
  Identity known_identity(Lock& lock) const;
  static std::optional<Schedule::Fed> fed_by(const std::vector<Feed>& feeds);

  [[noreturn]] void ask_for_step();
  void open_step();
  std::shared_ptr<OpenStep> running_step() const;
  void learn(const std::shared_ptr<const Op>& op, const PlannedNode& planned);
  void learn_end(const OpenStep& open, std::vector<std::string> names);
  NodeResult read_in_step(size_t index, const std::shared_ptr<const Op>& op, const Step& step,
                          NodeEnvironment& env);
  Outputs collect_step(const OpenStep& open, std::span<const Batch> results);

  Executor executor_;
  ConsumerLag lag_;
  CancelFlag cancelled_ = false;

  mutable std::mutex mutex_;
  std::condition_variable wake_lanes_;
  std::condition_variable wake_callers_;
  InputQueues inputs_;
  Schedule schedule_;
  std::deque<std::shared_ptr<Iteration>> started_;  // And not delivered; oldest first.
  std::vector<cudaStream_t> idle_streams_;          // One for each lane; null without a GPU.
  // The feeds' reads on callers' streams. The memory that one uses holds its event until it is
  // over.
  std::vector<std::weak_ptr<const Event>> feed_events_;
  Clock::time_point last_fed_;
  int64_t bytes_of_short_work_ = -1;
  bool run_follows_feed_ = false;
  std::optional<Seeds> restored_seeds_;

  // Debug mode has no lanes, and `started_` holds at most the step that is open or has just ended.
  std::mutex body_mutex_;  // Held through each of the body's calls. It is taken before `mutex_`.
  Body body_;
  std::map<size_t, ReadAhead> read_ahead_;  // By the call's index. `body_mutex_` guards it.
  std::shared_ptr<OpenStep> open_step_;
  struct UncheckedRestore {
    Identity identity;
    Position position_before;
  };
  std::optional<UncheckedRestore> unchecked_restore_;  // Until the body is known.

  std::deque<Stream> streams_;
  std::mutex threads_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace feedline
