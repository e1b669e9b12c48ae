// The JSON form of a graph, which docs/compatibility.md describes.
#pragma once

#include <string>

#include "graph/graph.h"

namespace feedline {

std::string graph_to_json(const Graph& graph);
Graph graph_from_json(std::string_view text);

}  // namespace feedline
