#include "graph/plan.h"

#include <algorithm>

#include "base/error.h"
#include "graph/host_function.h"
#include "graph/passes.h"

namespace feedline {
namespace {

std::vector<bool> find_needed(const Graph& graph) {
  std::vector<bool> needed(graph.nodes().size());
  for (const GraphOutput& output : graph.outputs()) needed[output.port.node] = true;
  for (size_t i = needed.size(); i-- > 0;) {
    if (graph.nodes()[i].num_outputs() == 0) needed[i] = true;  // It is there for its effect.
    if (needed[i]) for_each_port(graph.nodes()[i], [&](Port port) { needed[port.node] = true; });
  }
  return needed;
}

Device place(const Node& node, const Plan& plan) {
  std::vector<Device> inputs;
  inputs.reserve(node.inputs.size());
  for (const auto [from, output] : node.inputs)
    inputs.push_back(plan.nodes[from].device_of(output));
  return device_for(node, inputs, plan.options.device_id);
}

bool has_gpu_code(const Schema& schema) { return schema.gpu_kernel || is_host_function(schema); }

// For a node that runs somewhere slower than its user may think.
std::vector<std::string> warnings_about_place(const Node& node, Device device, int gpu) {
  if (device == Device::kCpu && node.args.has("device") && node.args.string("device") == "auto") {
    const std::optional<GpuProblem> problem = problem_with_gpu(gpu);
    if (!problem || problem->is_absence) return {};
    return {"device='auto' runs on the CPU, because " + problem->reason};
  }
  const bool follows_input = device == Device::kGpu && !node.args.has("device");
  if (!follows_input || has_gpu_code(*node.schema)) return {};
  return {node.label() + ": it has no GPU code, so each batch goes to the host and back; " +
          "device='cpu' leaves the result there"};
}

void add_node(Node node, Plan& plan) {
  const Device device = place(node, plan);
  const PlannedNode& planned =
      plan.nodes.emplace_back(plan_node(std::move(node), device, plan.options.device_id));
  check_has_code(planned);
  for (size_t k = 0; !planned.runs_on_host && k < planned.node.inputs.size(); ++k) {
    if (planned.node.schema->input_spec(k).shape_only) continue;
    plan.nodes[planned.node.inputs[k].node].read_by_gpu = true;
  }
  plan.uses_gpu = plan.uses_gpu || device == Device::kGpu;
}

}  // namespace

Device device_for(const Node& node, std::span<const Device> inputs, int gpu) {
  if (node.args.has("device")) {
    const std::string& device = node.args.string("device");
    return device == "cpu" || (device == "auto" && problem_with_gpu(gpu)) ? Device::kCpu
                                                                          : Device::kGpu;
  }
  if (inputs.empty()) return Device::kCpu;
  // Following an input that it does not read would only upload what host code has made.
  if (node.schema->inputs[0].shape_only && node.schema->gpu_kernel == nullptr) return Device::kCpu;
  if (!node.schema->placed_by_any_input) return inputs[0];
  return std::ranges::count(inputs, Device::kGpu) > 0 ? Device::kGpu : Device::kCpu;
}

PlannedNode plan_node(Node node, Device device, int gpu) {
  const Schema& schema = *node.schema;
  std::vector<std::string> warnings = warnings_about_place(node, device, gpu);
  for (const std::string& text : node.warnings) warnings.push_back(node.label() + ": " + text);
  node.args = with_defaults(schema.arguments, std::move(node.args));
  const bool only_passes_feeds = is_external_input(schema) && feed_splitter_of(schema) == nullptr;
  const bool falls_back =
      !only_passes_feeds && (!has_gpu_code(schema) || node.args.flag("host_fallback"));
  return {.node = std::move(node),
          .device = device,
          .runs_on_host = device == Device::kCpu || falls_back,
          .read_by_gpu = device == Device::kGpu,
          .warnings = std::move(warnings),
          .state = schema.make_node_state ? schema.make_node_state() : nullptr};
}

void check_has_code(const PlannedNode& planned) {
  const Schema& schema = *planned.node.schema;
  if (!planned.runs_on_host || schema.cpu_kernel || !schema.gpu_kernel) return;
  fail(Status::kInvalidArgument, planned.node.label(), ": it has only GPU code, so it ",
       planned.device == Device::kGpu ? "has no host_fallback"
                                      : "cannot run on the CPU; it needs a GPU and device='gpu'");
}

Plan make_plan(const Graph& graph, const Options& options) {
  require(!graph.outputs().empty(), "the graph has no outputs");
  Plan plan = {.options = options, .outputs = graph.outputs()};
  const std::vector<bool> needed = find_needed(graph);
  std::vector<int> new_index(needed.size());
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) continue;
    new_index[i] = static_cast<int>(plan.nodes.size());
    Node node = graph.nodes()[i];
    for_each_port(node, [&](Port& port) { port.node = new_index[port.node]; });
    add_node(std::move(node), plan);
  }
  for (GraphOutput& output : plan.outputs) output.port.node = new_index[output.port.node];
  if (plan.options.optimize) move_audio_decoding(plan);
  for (PlannedNode& planned : plan.nodes) {
    if (!is_external_input(*planned.node.schema)) continue;
    planned.input = plan.inputs.size();
    const SplitFeed splitter = feed_splitter_of(*planned.node.schema);
    plan.inputs.emplace_back(planned.node.name, planned.device, planned.node.args, splitter)
        .read_by_gpu = planned.read_by_gpu && splitter == nullptr;
  }
  if (plan.options.optimize) link_nodes(plan);
  order_nodes(plan);
  return plan;
}

}  // namespace feedline
