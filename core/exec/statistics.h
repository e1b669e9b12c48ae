// What a pipeline has done so far.
#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <mutex>
#include <string>

#include "device/profiling.h"
#include "device/stream_timer.h"
#include "graph/plan.h"
#include "op/run_context.h"

namespace feedline {

// Any thread may add to it.
class Statistics {
 public:
  using Clock = std::chrono::steady_clock;

  // The first three are what `run` waited for. In the last two, others waited for room.
  enum class Wait : uint8_t { kForLoader, kForFeeds, kForConsumerStreams, kOfLanes, kOfFeeders };

  struct NodeTotals;

  // Times one run of a node, from its construction to `finish`, and marks it for profilers.
  class NodeRun {
   public:
    NodeRun(Statistics& statistics, size_t node, const Work& work);
    void finish(const Counters& counters);

   private:
    Statistics& statistics_;
    NodeTotals& totals_;
    ProfilerRange range_;
    std::unique_ptr<StreamTimer> timer_;
    Clock::time_point start_ = Clock::now();
  };

  struct NodeTotals {
    std::string name;
    std::string op;
    bool on_gpu;
    bool host_fallback;
    std::atomic<int64_t> started = 0;
    int64_t runs = 0;
    Clock::duration host_time = {};
    Counters counters = {};
    std::unique_ptr<StreamTimer> timer = nullptr;  // The latest, until it has been read.
    int64_t timed_runs = 0;
    double timed_seconds = 0;
  };

  // Nodes are numbered in the order in which they are added.
  void add_node(std::string name, const PlannedNode& planned);
  void add_wait(Wait wait, Clock::duration time);

  // `gpu_late`: the step had been queued before it was asked for, but had not finished.
  void add_delivery(bool failed, int64_t skipped, bool gpu_late);

  // docs/pipelines.md describes it. `gpu` may be null.
  std::string to_json(Gpu* gpu);

  Traffic traffic;
  std::atomic<int64_t> iterations_on_caller = 0;

 private:
  NodeTotals& totals_of(size_t node);
  double seconds(Wait wait) const;
  const char* bottleneck() const;

  std::mutex mutex_;
  std::deque<NodeTotals> nodes_;
  std::array<Clock::duration, 5> waits_ = {};
  int64_t iterations_ = 0;
  int64_t failed_iterations_ = 0;
  int64_t skipped_samples_ = 0;
  int64_t gpu_late_iterations_ = 0;
  Clock::time_point first_delivery_;
  Clock::time_point last_delivery_;
};

// Counts its lifetime as a wait, and marks it for profilers.
class Waiting {
 public:
  Waiting(Statistics& statistics, Statistics::Wait wait);
  ~Waiting() { statistics_.add_wait(wait_, Statistics::Clock::now() - start_); }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

 private:
  Statistics& statistics_;
  Statistics::Wait wait_;
  ProfilerRange range_;
  Statistics::Clock::time_point start_ = Statistics::Clock::now();
};

}  // namespace feedline
