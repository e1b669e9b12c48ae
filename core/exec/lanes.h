// The producer of an ordinary pipeline: threads that compute its steps ahead, each on a stream.
#pragma once

#include <thread>

#include "exec/executor.h"
#include "exec/lookahead.h"
#include "exec/prefetch_window.h"
#include "exec/producer.h"
#include "exec/upcoming_samples.h"

namespace feedline {

class Lanes : public Producer {
 public:
  // Plans the graph, opens its readers and its GPU, and describes it to the queue.
  Lanes(const Graph& graph, Resources& resources, StepQueue& queue);

  void note_run_called() override;
  Advice advance(Lock& lock, bool has_timeout) override;
  void note_fed(Lock& lock) override;
  void note_delivered(Lock& lock) override;
  void note_cancelled(Lock& lock) override;
  void note_moved() override;
  bool works_ahead() const override { return true; }

  void start() override;
  void join() override;
  void drain() override;

 private:
  using Clock = std::chrono::steady_clock;

  // What one try at a step came to.
  struct Attempt {
    std::optional<Outputs> outputs;
    std::optional<Error> error;
    int64_t most_bytes_at_once = 0;
    Lookahead::Cost cost = {};
  };

  // The latest step, if it was quick.
  struct ShortStep {
    int64_t bytes_fed;
    int64_t most_bytes_at_once;
  };

  Description describe(const Graph& graph);
  size_t next_to_start() const;
  int64_t most_steps_ahead() const;
  bool all_are_idle() const { return std::ssize(idle_streams_) == num_lanes_; }
  bool can_start() const;
  bool should_run_on_caller(bool has_timeout) const;
  void wake_a_lane_if_useful(Lock& lock);
  void add_lane_if_needed();
  void run_added_lane();
  void run_lane();
  void execute_next(Lock& lock, std::optional<int64_t> max_bytes_at_once);
  Attempt attempt(const Step& step, const std::vector<Feed>& feeds, cudaStream_t stream,
                  int64_t number, CallQueue::Turn* turn,
                  std::optional<int64_t> max_bytes_at_once) noexcept;
  void narrow_window(int64_t size_then);
  void drop_results_beyond_window();

  Resources& resources_;
  StepQueue& queue_;
  const Executor executor_;
  std::shared_ptr<Gpu> gpu_;  // Null if no node runs on one.
  GpuTurns gpu_turns_;

  // The queue's mutex guards these.
  std::vector<std::unique_ptr<Stream>> streams_;
  int64_t num_lanes_;
  bool is_adding_lane_ = false;  // It stays set if that fails.
  int64_t attempts_begun_ = 0;
  Lookahead lookahead_;
  UpcomingSamples upcoming_{executor_};
  std::condition_variable wake_lanes_;
  std::vector<cudaStream_t> idle_streams_;  // One for each lane; null without a GPU.
  PrefetchWindow window_;
  bool next_is_wanted_ = false;              // `run` has asked for the step, and it has not begun.
  std::optional<Error> last_out_of_memory_;  // To warn of, once a narrower window has helped.
  Clock::time_point last_fed_;
  bool run_follows_feed_ = false;
  std::optional<ShortStep> short_step_;

  std::mutex threads_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace feedline
