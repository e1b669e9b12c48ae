// Computing one iteration, on whichever thread asks.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exec/checkpoint.h"
#include "exec/feed.h"
#include "exec/outputs.h"
#include "exec/readers.h"
#include "exec/statistics.h"

namespace feedline {

// What a caller may ask about a pipeline. One never changes.
struct Description {
  int device_id = -1;
  std::string device_name = "CPU";
  std::optional<Shard> shard = {};
  std::vector<std::string> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<std::string> classes = {};
};

// Holds what a pipeline's iterations share. It knows nothing of their order or timing.
class Executor {
 public:
  explicit Executor(const Graph& graph);

  // Any number may run at once, each with a stream of its own (null without a GPU). Returns when
  // the GPU work is queued.
  Outputs run(const Step& step, const std::vector<Feed>& feeds, cudaStream_t stream,
              const CancelFlag& cancelled);

  // For the nodes of one step to share.
  NodeEnvironment environment(const Step& step, Work& work);

  const Plan& plan() const { return plan_; }
  const Options& options() const { return plan_.options; }
  Statistics& statistics() { return statistics_; }

  // For each of the pipeline's threads to call first.
  const std::function<void()>& prepare_thread() const { return prepare_thread_; }

  // Whether the host may have to wait for a stream in the middle of an iteration.
  bool works_on_host() const { return works_on_host_; }

  // A debug pipeline's plan is empty, and it learns the rest during its first step. So the
  // pipeline's mutex guards these, for any thread but the one that runs the step.
  void learn_node(const Node& node, const std::shared_ptr<const Reader>& reader);
  void learn_gpu(std::shared_ptr<Gpu> gpu);
  void learn_outputs(std::vector<std::string> names);
  const std::shared_ptr<Gpu>& gpu() const { return gpu_; }  // Null if no node runs on one.
  const Readers& readers() const { return readers_; }
  uint64_t graph_fingerprint() const { return fingerprint_.value(); }
  const std::shared_ptr<const Description>& description() const { return description_; }

 private:
  using Values = std::vector<std::vector<Operand>>;  // By node and output.

  Values run_nodes(const Step& step, const std::vector<Feed>& feeds, NodeEnvironment& env,
                   const CancelFlag& cancelled);
  Demand demand_on(const PlannedNode& maker, Values& values, NodeEnvironment& env) const;
  void add_to_description(const Node& node, const std::shared_ptr<const Reader>& reader);
  Description& new_description();

  Plan plan_;
  Fingerprint fingerprint_;
  std::shared_ptr<const Description> description_ = std::make_shared<Description>();
  Readers readers_;
  std::vector<std::shared_ptr<const Reader>> reader_of_node_;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<Pool> host_pool_ = host_pool();  // Keeps its cache between iterations.
  std::function<void()> prepare_thread_ = [] {};
  std::optional<ThreadPool> threads_;
  Statistics statistics_;
  bool works_on_host_ = false;
};

// It may take a pass over the data set.
Identity identity_of(const Executor& executor);

// Throws unless each feed has as many samples as the step.
void check_sizes(const Step& step, const std::vector<Feed>& feeds, bool has_reader);

// The feed where its node's consumers expect it.
Operand operand_of(const Batch& fed, Device device, Work& work);

}  // namespace feedline
