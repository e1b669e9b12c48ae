// The JSON forms of graphs and schemas. docs/compatibility.md describes the first.
#pragma once

#include <string>

#include "graph/graph.h"

namespace feedline {

std::string graph_to_json(const Graph& graph);
Graph graph_from_json(std::string_view text);

// Every operator, and the pipeline options.
std::string schemas_to_json();

}  // namespace feedline
