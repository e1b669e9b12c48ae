#include "graph/dot.h"
#include "graph/json.h"
#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

namespace {

// A value holds some bits of its graph's handle, so that one from another graph is noticed.
constexpr int kOutputBits = 8;
constexpr int kNodeBits = 24;
static_assert(FDL_MAX_OUTPUTS == kMostOutputs && kMostOutputs <= 1 << kOutputBits);

int64_t tag_of(const fdl_graph* graph) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(graph) % INT32_MAX) + 1;
}

fdl_value encode(const fdl_graph* graph, Port port) {
  return (tag_of(graph) << kNodeBits | port.node) << kOutputBits | port.output;
}

std::vector<Port> decode(const fdl_graph* graph, std::span<const fdl_value> values) {
  std::vector<Port> ports;
  for (const fdl_value value : values) {
    require(value >> (kNodeBits + kOutputBits) == tag_of(graph), "the value ", value,
            " is not an output of a node of this graph");
    ports.push_back({static_cast<int>(value >> kOutputBits & ((1 << kNodeBits) - 1)),
                     static_cast<int>(value & ((1 << kOutputBits) - 1))});
  }
  return ports;
}

}  // namespace

fdl_graph::fdl_graph(Graph graph) : graph(std::move(graph)) {
  for (const Node& node : this->graph.nodes()) {
    if (auto table = find_handed_table(node.args)) tables.push_back(std::move(table));
  }
}

fdl_status fdl_graph_create(const fdl_args* options, fdl_graph** graph) {
  return guarded([&] {
    fdl_graph*& made = result(graph, "graph");
    made = make_handle<fdl_graph>(Graph(args_of(options)));
  });
}

fdl_status fdl_graph_add(fdl_graph* graph, const char* op, const fdl_args* args,
                         const fdl_value* inputs, const char* const* input_names,
                         int64_t num_inputs, fdl_value* outputs, int64_t capacity,
                         int64_t* num_outputs) {
  return guarded([&] {
    const auto handle = resolve(graph);
    const std::vector<Port> ports = decode(graph, array(inputs, num_inputs, "inputs"));
    const auto results = array(outputs, capacity, "outputs");
    const auto [positional, per_sample] =
        SortedInputs(not_null(op, "op"), ports, optional_names(input_names, num_inputs));
    const Args constants = args_of(args);
    const std::scoped_lock lock(handle->mutex);
    if (auto table = find_handed_table(constants)) handle->tables.push_back(std::move(table));
    const int node = handle->graph.add(op, constants, positional, per_sample);
    const auto count = static_cast<int64_t>(handle->graph.nodes()[node].num_outputs());
    for (int i = 0; i < std::ssize(results); ++i) {
      results[i] = i < count ? encode(graph, {node, i}) : 0;
    }
    if (num_outputs != nullptr) *num_outputs = count;
  });
}

fdl_status fdl_graph_set_outputs(fdl_graph* graph, const fdl_value* values,
                                 const char* const* names, int64_t count) {
  return guarded([&] {
    const auto handle = resolve(graph);
    const std::vector<Port> ports = decode(graph, array(values, count, "values"));
    std::vector<GraphOutput> outputs;
    for (std::string& name : optional_names(names, count)) {
      outputs.push_back({std::move(name), ports[outputs.size()]});
    }
    const std::scoped_lock lock(handle->mutex);
    handle->graph.set_outputs(std::move(outputs));
  });
}

fdl_status fdl_graph_to_json(const fdl_graph* graph, const char** json) {
  return guarded([&] {
    const char*& text = result(json, "json");
    const auto handle = resolve(graph);
    const std::scoped_lock lock(handle->mutex);
    text = keep_text(graph_to_json(handle->graph));
  });
}

fdl_status fdl_graph_from_json(const char* json, fdl_graph** graph) {
  return guarded([&] {
    fdl_graph*& made = result(graph, "graph");
    made = make_handle<fdl_graph>(graph_from_json(not_null(json, "json")));
  });
}

fdl_status fdl_graph_to_dot(const fdl_graph* graph, const char** dot) {
  return guarded([&] {
    const char*& text = result(dot, "dot");
    const auto handle = resolve(graph);
    const std::scoped_lock lock(handle->mutex);
    text = keep_text(graph_to_dot(handle->graph));
  });
}

void fdl_graph_release(fdl_graph* graph) {
  guarded([&] { take(graph); });
}
