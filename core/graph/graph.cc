#include "graph/graph.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "graph/external_input.h"
#include "graph/host_function.h"
#include "graph/options.h"
#include "op/order_args.h"

namespace feedline {
namespace {

constexpr size_t kMostNodes = 1 << 16;

// Host functions and independent readers are counted apart, so that adding one changes no other
// node's draws.
constexpr int64_t kFirstFunctionOrdinal = int64_t{1} << 32;
constexpr int64_t kFirstReaderOrdinal = int64_t{2} << 32;

void check_input_count(const Schema& schema, size_t count) {
  const size_t listed = schema.inputs.size();
  const size_t least = listed - std::ranges::count(schema.inputs, true, &InputSpec::optional);
  const bool any = listed > 0 && schema.inputs.back().repeats;
  if (count >= least && (any || count <= listed)) return;
  std::string range = any ? " or more" : "";
  if (!any && least != listed) range = cat(" to ", listed);
  fail(Status::kInvalidArgument, "has ", count, " inputs, expected ", least, range);
}

void check_node(Node& node) {
  const Schema& schema = *node.schema;
  require(!node.name.empty() || !is_external_input(schema),
          "argument 'name' is required, as it is what the input is fed by");
  require(!node.name.empty() || !is_host_function(schema),
          "argument 'name' is required, as it is what the function's calls are taken by");
  check_input_count(schema, node.inputs.size());

  const Args values = with_defaults(schema.arguments, node.args);
  GivenArgs given = {.specs = schema.arguments,
                     .values = values,
                     .num_inputs = node.inputs.size(),
                     .warnings = node.warnings};
  for (const auto& [name, value] : node.args) given.names.push_back(name);
  for (const auto& [name, port] : node.per_sample) {
    require(find_spec(schema.arguments, name).per_sample, "argument '", name,
            "' must be a constant: it cannot vary per sample");
    require(!given.has(name), "argument '", name, "' is given both as a constant and per sample");
    given.names.push_back(name);
    given.per_sample.push_back(name);
  }
  for (const ArgSpec& spec : schema.arguments) {
    require(!spec.required || given.has(spec.name), "argument '", spec.name, "' is required");
  }
  require(node.num_outputs() <= kMostOutputs, "argument '", schema.output_count_argument,
          "' asks for ", node.num_outputs(), " outputs, expected at most ", kMostOutputs);
  for (const auto& check : schema.checks) check(given);
}

// Under `repeat_draws` a node has an earlier one's ordinal, but a node with a seed does not use it.
void warn_if_draws_differ(Node& node, std::span<const Node> earlier) {
  if (!node.args.has("repeat_draws") || !node.args.flag("repeat_draws")) return;
  const auto previous = std::find_if(earlier.rbegin(), earlier.rend(),
                                     [](const Node& each) { return each.schema->is_random; });
  if (previous == earlier.rend() || previous->args.own_seed() == node.args.own_seed()) return;
  node.warnings.push_back(cat("argument 'repeat_draws' has no effect, as 'seed' is not that of ",
                              previous->label(), "; give both the same 'seed', or neither any"));
}

bool has_output(const Node& node, const OutputSpec& spec) {
  if (spec.only_if.empty()) return true;
  if (const size_t sign = spec.only_if.find("!="); sign != std::string::npos) {
    const std::string argument = spec.only_if.substr(0, sign);
    const std::string choice = spec.only_if.substr(sign + 2);
    if (!node.args.has(argument)) return true;
    return choice == "false" ? node.args.flag(argument) : node.args.string(argument) != choice;
  }
  if (spec.only_if.find('|') != std::string::npos) {  // Any of these arguments is given.
    return std::ranges::any_of(std::views::split(spec.only_if, '|'), [&](const auto& name) {
      return node.args.has(std::string_view(name.begin(), name.end()));
    });
  }
  const std::vector<InputSpec>& inputs = node.schema->inputs;
  const auto input = std::ranges::find(inputs, spec.only_if, &InputSpec::name);
  if (input != inputs.end()) return input - inputs.begin() < std::ssize(node.inputs);
  return node.args.has(spec.only_if) && node.args.flag(spec.only_if);
}

}  // namespace

size_t Node::num_outputs() const {
  if (is_host_function(*schema)) return host_function_outputs(args);
  const Value* each = args.find(schema->output_count_argument);
  if (each != nullptr) return each->size();
  return std::ranges::count_if(schema->outputs,
                               [&](const OutputSpec& spec) { return has_output(*this, spec); });
}

const OutputSpec& Node::output_spec(size_t index) const {
  for (const OutputSpec& spec : schema->outputs) {
    if (has_output(*this, spec) && index-- == 0) return spec;
  }
  return schema->outputs.back();  // It repeats.
}

bool Node::is_conditional() const {
  return schema->is_merge || per_sample.contains("when") || args.has("when");
}

bool Node::reads_across_samples() const {
  const std::string& needed = schema->mixes_only_with;
  return schema->mixes_samples &&
         (needed.empty() || args.has(needed) || per_sample.contains(needed));
}

std::string Node::label() const { return node_label(*schema, name); }

SortedInputs::SortedInputs(std::string_view op, std::span<const Port> ports,
                           std::span<const std::string> names) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (names[i].empty()) {
      inputs.push_back(ports[i]);
    } else {
      require(per_sample.emplace(names[i], ports[i]).second, op, ": argument '", names[i],
              "' is given twice");
    }
  }
}

std::string default_node_name(std::string_view op, size_t index) { return cat(op, "#", index); }

Node make_node(std::string_view op, const Args& args, std::vector<Port> inputs,
               NamedPorts per_sample) {
  Node node = {
      .schema = &find_schema(op), .inputs = std::move(inputs), .per_sample = std::move(per_sample)};
  try {
    node.args = checked(node.schema->arguments, args);
    if (node.args.has("name")) node.name = node.args.string("name");
    node.args.erase("name");
    check_node(node);
  } catch (const Error& error) {
    throw error.within(node.label());
  }
  return node;
}

Graph::Graph(const Args& options) : options_(checked_options(options)) {}

int Graph::add(std::string_view op, const Args& args, std::vector<Port> inputs,
               NamedPorts per_sample) {
  require(nodes_.size() < kMostNodes, "a graph can have at most ", kMostNodes, " nodes");
  Node node = make_node(op, args, std::move(inputs), std::move(per_sample));
  Ordinals ordinals = ordinals_;
  try {
    require(!names_.contains(node.name), "another node already has this name");
    for (const Port port : node.inputs) check_port(port);
    for (const auto& [name, port] : node.per_sample) check_port(port);
    node.ordinal = ordinals.take(node);
    warn_if_draws_differ(node, nodes_);
  } catch (const Error& error) {
    throw error.within(node.label());
  }
  const int index = static_cast<int>(nodes_.size());
  for (int n = index; node.name.empty() || names_.contains(node.name); ++n) {
    node.name = default_node_name(op, n);
  }
  // Nothing changes until nothing can fail.
  if (nodes_.size() == nodes_.capacity()) nodes_.reserve(2 * nodes_.size() + 1);
  names_.emplace(node.name, index);
  nodes_.push_back(std::move(node));
  ordinals_ = ordinals;
  return index;
}

int64_t Ordinals::take(const Node& node) {
  if (node.schema->make_source != nullptr && is_independent(node.args)) {
    return kFirstReaderOrdinal + readers_++;
  }
  if (!node.schema->is_random) return 0;
  if (!node.args.has("repeat_draws") || !node.args.flag("repeat_draws")) {
    return is_host_function(*node.schema) ? kFirstFunctionOrdinal + functions_++ : count_++;
  }
  require(count_ > 0, "argument 'repeat_draws' needs an earlier random node");
  return count_ - 1;
}

void Graph::check_port(Port port) const {
  require(port.node >= 0 && port.node < std::ssize(nodes_), "there is no node ", port.node);
  const Node& node = nodes_[port.node];
  require(port.output >= 0 && std::cmp_less(port.output, node.num_outputs()), "the node '",
          node.name, "' has no output ", port.output);
}

void Graph::set_outputs(std::vector<GraphOutput> outputs) {
  std::set<std::string> names;
  for (GraphOutput& output : outputs) {
    check_port(output.port);
    output.name = claim_output_name(std::move(output.name), names);
  }
  outputs_ = std::move(outputs);
}

std::string claim_output_name(std::string name, std::set<std::string>& claimed) {
  if (name.empty()) name = cat("output", claimed.size());
  require(claimed.insert(name).second, "two outputs are named '", name, "'");
  return name;
}

int Graph::find_node(std::string_view name) const {
  const auto it = names_.find(name);
  if (it != names_.end()) return it->second;
  std::vector<std::string> known;
  known.reserve(nodes_.size());
  for (const Node& node : nodes_) known.push_back(node.name);
  fail(Status::kInvalidArgument, "there is no node named '", name, "'", suggestion(name, known));
}

Graph Graph::with(const Args& overrides) const {
  Args options = options_;
  std::vector<Node> nodes = nodes_;
  for (const auto& [key, value] : overrides) {
    const size_t dot = key.rfind('.');
    if (dot == std::string::npos) {
      options.set(key, value);
    } else {
      const std::string argument = key.substr(dot + 1);
      require(argument != "name", "'", key, "': a node's name cannot be overridden");
      Node& node = nodes[find_node(key.substr(0, dot))];
      node.args.set(argument, value);
      node.per_sample.erase(argument);
    }
  }
  Graph graph(options);
  for (Node& node : nodes) {
    node.args.set("name", node.name.c_str());
    const int index = graph.add(node.schema->name, node.args, node.inputs, node.per_sample);
    for (const OutputSpec& spec : node.schema->outputs) {
      require(has_output(graph.nodes_[index], spec) == has_output(nodes_[index], spec), "'",
              node.name, ".", spec.only_if.substr(0, spec.only_if.find("!=")),
              "' cannot be overridden, as it decides which outputs the node has");
    }
  }
  graph.outputs_ = outputs_;
  return graph;
}

}  // namespace feedline
