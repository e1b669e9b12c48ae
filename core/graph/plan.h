// A graph made ready to run: dead nodes dropped, and the others given their devices.
#pragma once

#include <vector>

#include "graph/external_input.h"
#include "graph/graph.h"
#include "graph/options.h"

namespace feedline {

struct PlannedNode {
  Node node;  // Its arguments have their defaults, and its ports count the plan's nodes.
  Device device;
  bool runs_on_host;         // On the CPU, or behind the host fallback.
  bool read_by_gpu = false;  // Then its host outputs are best made in pinned memory.
};

struct Plan {
  Options options;
  std::vector<PlannedNode> nodes;
  std::vector<ExternalInput> inputs;  // In the order of their nodes.
  std::vector<GraphOutput> outputs;
  bool uses_gpu = false;
};

// Where a node runs, given where its inputs are. It looks for a GPU only under `auto`.
Device device_for(const Node& node, std::span<const Device> inputs);

PlannedNode plan_node(Node node, Device device);

Plan make_plan(const Graph& graph);

}  // namespace feedline
