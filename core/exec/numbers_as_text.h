// Notices a shard's labels that are text but are used as numbers, where 9 would become 57.
#pragma once

#include "exec/node_runner.h"

namespace feedline {

// Warns of each output of this reader that holds only digits, unless a decoder or one of the
// program's functions takes it.
void warn_of_numbers_left_as_text(const Plan& plan, int reader, const NodeResult& result,
                                  NodeEnvironment& env);

}  // namespace feedline
