#include "graph/dot.h"

#include <algorithm>

#include "base/error.h"
#include "base/printable.h"
#include "op/storage_args.h"

namespace feedline {
namespace {

constexpr size_t kMostItems = 4;

// For the inside of a quoted label, where Graphviz also reads HTML's entities.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
    if (letter == '&') result += "amp;";
  }
  return result;
}

std::string summary(const Value& value) {
  const std::string first = std::visit(
      [](const auto& items) {
        return join(std::span(items).first(std::min(items.size(), kMostItems)));
      },
      value.items());
  return value.size() > kMostItems ? cat(first, ", ... (", value.size(), ")") : first;
}

std::string edge(const Graph& graph, Port from, const std::string& to,
                 const std::string& argument) {
  const Node& node = graph.nodes()[from.node];
  std::vector<std::string> words;
  if (node.schema->outputs.size() > 1 && node.num_outputs() > 1) {
    words.push_back(node.output_spec(from.output).name);
  } else if (node.num_outputs() > 1) {
    words.push_back(cat(from.output));
  }
  if (!argument.empty()) words.push_back(argument);
  return cat("  node", from.node, " -> ", to, " [label=\"", join(words, " as "), "\"",
             argument.empty() ? "" : " style=dashed", "];\n");
}

}  // namespace

std::string graph_to_dot(const Graph& graph) {
  std::string dot = "digraph feedline {\n  node [shape=box];\n";
  for (size_t i = 0; i < graph.nodes().size(); ++i) {
    const Node& node = graph.nodes()[i];
    const std::string id = cat("node", i);
    dot += cat("  ", id, " [label=\"", escaped(node.label()), "\\n");
    for (const auto& [name, value] : as_stored(node.args, node.schema->arguments)) {
      dot += cat(name, " = ", escaped(summary(value)), "\\l");
    }
    dot += "\"];\n";
    for (const Port port : node.inputs) dot += edge(graph, port, id, "");
    for (const auto& [name, port] : node.per_sample) dot += edge(graph, port, id, name);
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const GraphOutput& output = graph.outputs()[i];
    const std::string id = cat("output", i);
    dot += cat("  ", id, " [label=\"", escaped(output.name), "\" shape=ellipse];\n");
    dot += edge(graph, output.port, id, "");
  }
  return dot + "}\n";
}

}  // namespace feedline
