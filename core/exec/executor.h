// Computing one step of a planned graph, on whichever thread asks.
#pragma once

#include <memory>
#include <vector>

#include "exec/inputs/feed.h"
#include "exec/outputs.h"
#include "exec/statistics.h"

namespace feedline {

// It never changes, and knows nothing of the order or the timing of steps.
class Executor {
 public:
  // Opens the readers.
  explicit Executor(Plan plan);

  const Plan& plan() const { return plan_; }

  // By the node's place in the plan. Null unless it is a reader.
  const std::shared_ptr<const Reader>& reader(size_t node) const { return readers_[node]; }

  // Whether the host may have to wait for a stream in the middle of a step.
  bool works_on_host() const { return works_on_host_; }

  bool has_host_function() const { return has_host_function_; }

  // Any number may run at once, each in an environment of its own. It returns when the GPU work is
  // queued, and leaves the feeds as they were.
  Outputs run(const Step& step, const std::vector<Feed>& feeds, NodeEnvironment& env,
              Statistics& statistics) const;

 private:
  using Values = std::vector<std::vector<Operand>>;  // By node and output.

  Values run_nodes(const Step& step, const std::vector<Feed>& feeds, NodeEnvironment& env,
                   Statistics& statistics) const;
  Demand demand_on(const PlannedNode& maker, Values& values, NodeEnvironment& env) const;

  Plan plan_;
  std::vector<std::shared_ptr<const Reader>> readers_;
  bool has_reader_ = false;
  bool works_on_host_ = false;
  bool has_host_function_ = false;
};

// Throws unless each feed has as many samples as the step. One for the short last step of a reader
// may have more, with a warning, as programs feed whole batches of settings for its samples.
void check_sizes(const Step& step, const std::vector<Feed>& feeds, bool has_reader,
                 Warnings& warnings);

// The step's part of the feed, where the nodes that use it expect it. `reader` is the input's own,
// if it has a length.
Operand operand_of(Batch fed, const Reader* reader, const Step& step, Device device, Work& work);

}  // namespace feedline
