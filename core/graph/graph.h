// A graph of operators, as its author wrote it. Whatever is in one has been checked.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "op/schema.h"

namespace feedline {

// One output of one node.
struct Port {
  int node;
  int output;

  bool operator==(const Port&) const = default;
};
using NamedPorts = std::map<std::string, Port, std::less<>>;

struct Node {
  const Schema* schema;
  std::string name;
  Args args;  // As given, in canonical form: without defaults, hints or the name.
  std::vector<Port> inputs;
  NamedPorts per_sample;
  int64_t ordinal = 0;                     // Among the random nodes.
  std::vector<std::string> warnings = {};  // About its arguments.

  size_t num_outputs() const;
  const OutputSpec& output_spec(size_t index) const;

  // Whether it has the argument `when`, or joins branches.
  bool is_conditional() const;

  bool reads_across_samples() const;

  // How messages name it.
  std::string label() const;
};

template <class NodeType, class Visitor>
void for_each_port(NodeType& node, const Visitor& visitor) {
  for (auto& port : node.inputs) visitor(port);
  for (auto& [name, port] : node.per_sample) visitor(port);
}

// A node's inputs as the C ABI lists them: one with a name is a per-sample argument.
struct SortedInputs {
  SortedInputs(std::string_view op, std::span<const Port> ports,
               std::span<const std::string> names);

  std::vector<Port> inputs;
  NamedPorts per_sample;
};

// What a node is called if it has no name of its own.
std::string default_node_name(std::string_view op, size_t index);

// Checks an operator's arguments and its number of inputs. The name stays empty if none is given.
Node make_node(std::string_view op, const Args& args, std::vector<Port> inputs,
               NamedPorts per_sample);

// Numbers the random nodes, in the order in which they are added.
class Ordinals {
 public:
  int64_t take(const Node& node);

 private:
  int64_t count_ = 0;
  int64_t functions_ = 0;
  int64_t readers_ = 0;
};

struct GraphOutput {
  std::string name;
  Port port;
};

// An empty name becomes "output" and its index. Refuses one that an earlier output has claimed.
std::string claim_output_name(std::string name, std::set<std::string>& claimed);

class Graph {
 public:
  explicit Graph(const Args& options);

  // Returns the new node's index. Inputs come from earlier nodes, so the nodes are always sorted.
  int add(std::string_view op, const Args& args, std::vector<Port> inputs, NamedPorts per_sample);

  void set_outputs(std::vector<GraphOutput> outputs);

  // A copy with other options, and for names such as "Reader.shard_id" other node arguments.
  Graph with(const Args& overrides) const;

  // Throws if no node has the name.
  int find_node(std::string_view name) const;

  const Args& options() const { return options_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<GraphOutput>& outputs() const { return outputs_; }

 private:
  void check_port(Port port) const;

  Args options_;
  std::vector<Node> nodes_;
  std::map<std::string, int, std::less<>> names_;
  std::vector<GraphOutput> outputs_;
  Ordinals ordinals_;
};

}  // namespace feedline
