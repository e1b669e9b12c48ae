#include "graph/json.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "graph/args_json.h"
#include "graph/document.h"
#include "graph/options.h"

namespace feedline {
namespace {

constexpr Format kFormat = {"feedline.graph", 1};

std::string port_to_json(const Graph& graph, Port port) {
  return cat(graph.nodes()[port.node].name, ":", port.output);
}

// "Reader:1", or "Reader" for its first output.
Port port_from_json(const Graph& graph, const Json& json) {
  require(json.is_string(), "found ", json.type_name(), ", expected a string such as \"Reader:0\"");
  const std::string_view text = json.get_ref<const std::string&>();
  const size_t colon = text.rfind(':');
  if (colon != std::string::npos) {
    int output = 0;
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), output);
    if (error == std::errc() && end == text.end()) {
      return {graph.find_node(text.substr(0, colon)), output};
    }
  }
  return {graph.find_node(text), 0};
}

// A document never says where a plug-in is, so that opening one cannot run code.
const Schema& stored_schema(const std::string& op) {
  try {
    return find_schema(op);
  } catch (const Error& error) {
    fail(error.status(), error.what(), "; if it is a plug-in's, load that plug-in first");
  }
}

void add_node(Graph& graph, const Json& json) {
  const Members node(json, {"name", "op", "args", "inputs", "per_sample"});
  Args args = args_from_json(node.object("args"), stored_schema(node.string("op")).arguments);
  if (!node.string("name").empty()) args.set("name", node.string("name").c_str());
  std::vector<Port> inputs;
  for (const Json& port : node.array("inputs")) inputs.push_back(port_from_json(graph, port));
  NamedPorts per_sample;
  for (const auto& [name, port] : node.object("per_sample").items()) {
    per_sample.emplace(name, port_from_json(graph, port));
  }
  graph.add(node.string("op"), args, inputs, per_sample);
}

Graph read_graph(const Json& json) {
  const Members top(json, {"format", "version", "options", "nodes", "outputs"});
  Graph graph(args_from_json(top.object("options")));
  for (const Json& node : top.array("nodes")) {
    try {
      add_node(graph, node);
    } catch (const Error& error) {
      throw error.within(cat("node ", graph.nodes().size()));
    }
  }
  std::vector<GraphOutput> outputs;
  for (const Json& item : top.array("outputs")) {
    const Members output(item, {"name", "value"});
    outputs.push_back({output.string("name"), port_from_json(graph, output.string("value"))});
  }
  graph.set_outputs(std::move(outputs));
  return graph;
}

OwnedJson node_to_json(const Graph& graph, const Node& node) {
  auto json = OwnedJson::object({{"name", node.name}, {"op", node.schema->name}});
  json.set("args", args_to_json(node.args, node.schema->arguments));
  const auto port_name = [&](Port port) { return port_to_json(graph, port); };
  if (!node.inputs.empty()) json.set("inputs", OwnedJson::array(node.inputs, port_name));
  auto per_sample = OwnedJson::object();
  for (const auto& [name, port] : node.per_sample) per_sample.set(name, port_name(port));
  if (!per_sample->empty()) json.set("per_sample", std::move(per_sample));
  return json;
}

}  // namespace

std::string graph_to_json(const Graph& graph) {
  auto json = OwnedJson::object({{"format", kFormat.name}, {"version", kFormat.version}});
  json.set("options", args_to_json(graph.options(), option_specs()));
  json.set("nodes", OwnedJson::array(graph.nodes(),
                                     [&](const Node& node) { return node_to_json(graph, node); }));
  json.set("outputs", OwnedJson::array(graph.outputs(), [&](const GraphOutput& output) {
             return OwnedJson::object(
                 {{"name", output.name}, {"value", port_to_json(graph, output.port)}});
           }));
  try {
    return json->dump(2);
  } catch (const Json::type_error& error) {
    fail(Status::kInvalidArgument, "a name or path in the graph is not UTF-8: ", error.what());
  }
}

Graph graph_from_json(std::string_view text) {
  try {
    return read_graph(*parse_document(text, kFormat));
  } catch (const Error& error) {
    throw error.within("graph JSON");
  }
}

}  // namespace feedline
