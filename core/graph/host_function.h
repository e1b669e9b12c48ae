// The built-in node `host_function`, whose outputs the program's own code computes.
#pragma once

#include "op/schema.h"

namespace feedline {

bool is_host_function(const Schema& schema);

// `args` may lack their defaults.
size_t host_function_outputs(const Args& args);

}  // namespace feedline
