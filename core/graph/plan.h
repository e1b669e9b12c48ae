// A graph made ready to run: dead nodes dropped, and the others given their devices.
#pragma once

#include <optional>
#include <vector>

#include "graph/external_input.h"
#include "graph/graph.h"
#include "graph/options.h"
#include "op/node_table.h"

namespace feedline {

struct PlannedNode {
  Node node;  // Its arguments have their defaults, and its ports count the plan's nodes.
  Device device;
  bool runs_on_host;                       // On the CPU, or behind the host fallback.
  bool read_by_gpu = false;                // Then its host outputs are best made in pinned memory.
  size_t input = 0;                        // Of an external input: its place in the plan's list.
  std::vector<std::string> warnings = {};  // About its arguments, and where it runs.
  std::shared_ptr<NodeTable> table = std::make_shared<NodeTable>();
  std::shared_ptr<void> state = nullptr;  // See Schema::make_node_state.

  // The passes set these.
  bool defers = false;                      // See Schema::defers.
  std::optional<int> window_consumer = {};  // The node that says how much of the output it needs.
  std::vector<Port> last_reads = {};        // The values that nothing needs once this node has run.

  Device device_of(size_t output) const {
    return node.output_spec(output).on_host ? Device::kCpu : device;
  }
};

struct Plan {
  Options options;
  std::vector<PlannedNode> nodes;
  std::vector<int> order;             // In which the nodes run.
  std::vector<ExternalInput> inputs;  // In the order of their nodes.
  std::vector<GraphOutput> outputs;
  bool uses_gpu = false;
};

// Where a node runs, given where its inputs are. It looks at the GPU only under `auto`. A `gpu` of
// -1 is the current one.
Device device_for(const Node& node, std::span<const Device> inputs, int gpu);

PlannedNode plan_node(Node node, Device device, int gpu);

// Refuses a node that would run on the host although its operator has only GPU code.
void check_has_code(const PlannedNode& planned);

Plan make_plan(const Graph& graph, const Options& options);

}  // namespace feedline
