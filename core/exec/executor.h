// Computing one iteration, on whichever thread asks.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/feed.h"
#include "exec/node_runner.h"
#include "exec/readers.h"
#include "exec/statistics.h"

namespace feedline {

struct Outputs {
  std::vector<Batch> batches;
  Position position;
  bool last_in_epoch = false;
  int64_t padding = 0;
  std::vector<Skipped> skipped;
};

// Holds what a pipeline's iterations share. It knows nothing of their order or timing.
class Executor {
 public:
  explicit Executor(Plan plan);

  // Any number may run at once, each with a stream of its own (null without a GPU). Returns when
  // the GPU work is queued.
  Outputs run(const Step& step, const std::vector<Feed>& feeds, cudaStream_t stream,
              const CancelFlag& cancelled);

  const Plan& plan() const { return plan_; }
  const std::shared_ptr<Gpu>& gpu() const { return gpu_; }  // Null if no node runs on one.
  const std::optional<Shard>& shard() const { return readers_.shard(); }
  std::span<const std::string> class_names() const { return readers_.class_names(); }
  Statistics& statistics() { return statistics_; }
  std::string statistics_json() const { return statistics_.to_json(gpu_.get()); }

  // For each of the pipeline's threads to call first.
  const std::function<void()>& prepare_thread() const { return prepare_thread_; }

  // Whether the host may have to wait for a stream in the middle of an iteration.
  bool works_on_host() const { return works_on_host_; }

 private:
  using Values = std::vector<std::vector<Operand>>;  // By node and output.

  void check_sizes(const Step& step, const std::vector<Feed>& feeds) const;
  Values run_nodes(const Step& step, const std::vector<Feed>& feeds, NodeEnvironment& env,
                   const CancelFlag& cancelled);
  Outputs collect(const Step& step, const std::vector<Feed>& feeds, Values& values,
                  NodeEnvironment& env) const;

  Plan plan_;
  Readers readers_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Pool> host_pool_ = host_pool();  // Keeps its cache between iterations.
  std::function<void()> prepare_thread_;
  ThreadPool threads_;
  Statistics statistics_;
  bool works_on_host_;
};

}  // namespace feedline
