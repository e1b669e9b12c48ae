// A step's side of a host function: what it hands over, and what it makes of the reply.
#pragma once

#include "exec/node_runner.h"

namespace feedline {

// Stands in for the kernel of a `host_function` node.
void ask_host_function(const PlannedNode& planned, RunContext& context, NodeEnvironment& env);

}  // namespace feedline
