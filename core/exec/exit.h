// Stopping live pipelines when the process exits, before CUDA and the library's statics are gone.
#pragma once

namespace feedline {

class Pipeline;

void stop_at_exit(Pipeline& pipeline, bool uses_gpu);
void forget_at_exit(Pipeline& pipeline);

// Has pipelines stopped before the exit handlers and static destructors that exist by now, such as
// those of a library that was loaded after the first pipeline was made. Any thread may call it.
void stop_before_present_exit_handlers();

}  // namespace feedline
