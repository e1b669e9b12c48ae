// What a pipeline has done so far.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "graph/plan.h"
#include "op/run_context.h"

namespace feedline {

// Any thread may add to it.
class Statistics {
 public:
  using Duration = std::chrono::steady_clock::duration;

  explicit Statistics(const Plan& plan) : plan_(plan), nodes_(plan.nodes.size()) {}

  void add_node_run(size_t node, Duration host_time, const Counters& counters);

  // docs/pipelines.md describes it. `gpu` may be null.
  std::string to_json(Gpu* gpu) const;

  Traffic traffic;
  std::atomic<int64_t> iterations = 0;
  std::atomic<int64_t> failed_iterations = 0;
  std::atomic<int64_t> iterations_on_caller = 0;
  std::atomic<int64_t> skipped_samples = 0;

 private:
  struct NodeTotals {
    int64_t runs = 0;
    Duration host_time = {};
    Counters counters;
  };

  const Plan& plan_;
  mutable std::mutex mutex_;
  std::vector<NodeTotals> nodes_;
};

}  // namespace feedline
