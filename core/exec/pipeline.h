// A running graph: feeds come in, lanes prefetch iterations, and outputs leave in order.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "exec/consumer_lag.h"
#include "exec/executor.h"
#include "exec/input_queues.h"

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

  void set_epoch(int64_t epoch);
  void cancel();

  // Cancels, and waits for the lanes' threads.
  void stop();

  // Stops, drops what is queued, and waits until no stream reads the caller's memory for us.
  void close();

  // Of the iteration that `run` delivers next.
  Position position() const;
  const Executor& executor() const { return executor_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Iteration {
    Position position;
    std::optional<Outputs> outputs = {};  // One of these two is set when it has finished.
    std::optional<Error> error = {};
  };

  void reserve_place(size_t input, bool wait);
  void settle_place(size_t input, std::optional<Feed> feed);
  bool can_start() const;
  bool suits_caller(bool has_timeout) const;
  void note_run_called();
  void execute_next(Lock& lock);
  Outputs deliver(Lock& lock);
  void run_lane();
  Position next_to_deliver() const;

  Executor executor_;
  ConsumerLag lag_;
  CancelFlag cancelled_ = false;

  mutable std::mutex mutex_;
  std::condition_variable wake_lanes_;
  std::condition_variable wake_callers_;
  InputQueues inputs_;
  Schedule schedule_;
  std::deque<std::shared_ptr<Iteration>> started_;  // And not delivered; oldest first.
  std::deque<cudaStream_t> idle_streams_;           // One for each lane; null without a GPU.
  // The feeds' reads on callers' streams. The memory that one uses holds its event until it is
  // over.
  std::vector<std::weak_ptr<const Event>> feed_events_;
  Clock::time_point last_fed_;
  int64_t bytes_of_short_work_ = -1;
  bool run_follows_feed_ = false;

  std::deque<Stream> streams_;
  std::mutex threads_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace feedline
