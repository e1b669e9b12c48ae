// A graph in Graphviz's language.
#pragma once

#include <string>

#include "graph/graph.h"

namespace feedline {

std::string graph_to_dot(const Graph& graph);

}  // namespace feedline
