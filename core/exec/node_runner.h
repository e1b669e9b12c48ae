// Running one node on one batch: moving its inputs, the host fallback, and failed samples.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/warnings.h"
#include "dataset/reader.h"
#include "device/thread_pool.h"
#include "exec/functions/call_queue.h"
#include "graph/plan.h"
#include "op/run_context.h"

namespace feedline {

// A node's output, moved to the other device at most once.
class Operand {
 public:
  explicit Operand(Batch batch);

  // Ready to read: on the host at once, which may stall this thread, or on the work's stream.
  const Batch& on(Device device, Work& work);

  // For its shapes: it may be on either device, and not ready.
  const Batch& anywhere() const { return host_ ? *host_ : *gpu_; }

  // Lets go of the memory. Nothing may be asked of it afterwards.
  void drop() {
    host_.reset();
    gpu_.reset();
  }

 private:
  std::optional<Batch> host_;
  std::optional<Batch> gpu_;
};

struct Skipped {
  Origin origin;
  Error cause;
  int64_t slot = 0;
};

// What the nodes of one step share.
struct NodeEnvironment {
  Work& work;
  ThreadPool& pool;
  Warnings& warnings;
  int64_t seed;
  Position position;
  Skipping skipping;
  Slots slots;
  Limits limits = {};
  std::map<int64_t, Skipped> skipped = {};  // By slot.
  int64_t first_ordinal = 0;                // Added to the nodes' own.
  std::string mixed_by = {};                // The first node that has read across samples.
  CallQueue::Turn* turn = nullptr;          // For host functions. An eager call has none.
};

NodeEnvironment environment_of(const Step& step, Work& work, ThreadPool& pool, Warnings& warnings,
                               Skipping skipping, int64_t max_pixels);

struct NodeInputs {
  std::vector<Operand*> operands = {};
  std::map<std::string, Operand*> per_sample = {};
  const Reader* reader = nullptr;  // For a reader, with the step and samples that it is to read.
  const Step* step = nullptr;
  std::vector<int64_t> indices = {};
  Demand demand = {};  // On the node's output.
};

// `reader` may be null. `operand_at` gives the Operand* of a port.
template <class OperandAt>
NodeInputs inputs_of(const Node& node, const Reader* reader, const Step& step,
                     const OperandAt& operand_at, int64_t first_ordinal = 0) {
  NodeInputs inputs;
  if (reader != nullptr)
    inputs = {.reader = reader,
              .step = &step,
              .indices = reader->indices_of(step, first_ordinal + node.ordinal)};
  for (const Port port : node.inputs) inputs.operands.push_back(operand_at(port));
  for (const auto& [name, port] : node.per_sample)
    inputs.per_sample.emplace(name, operand_at(port));
  return inputs;
}

struct NodeResult {
  std::vector<Operand> outputs;
  Counters counters;
};

// Adds the warnings that placing a node and opening its reader gave. `reader` may be null.
void report_warnings(const PlannedNode& planned, const Reader* reader, Warnings& warnings);

// What the node will read of its first input. `inputs` has no operands, as they do not exist yet.
Demand demand_of(const PlannedNode& planned, const NodeInputs& inputs, NodeEnvironment& env);

// Errors name the node, and the sample if one is to blame.
NodeResult run_node(const PlannedNode& planned, const NodeInputs& inputs, NodeEnvironment& env);

}  // namespace feedline
