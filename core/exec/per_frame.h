// Running a node whose arguments vary from frame to frame: each frame is then a sample to its code.
#pragma once

#include "op/run_context.h"

namespace feedline {

// Whether an argument is marked as `per_frame` marks it.
bool has_per_frame_args(const RunContext::Setup& setup);

// Makes the outputs of `context`, which was made from the same setup.
void run_per_frame(const Kernel& kernel, const RunContext::Setup& setup, RunContext& context);

}  // namespace feedline
