// Stopping live pipelines when the process exits, before CUDA and the library's statics are gone.
#pragma once

namespace feedline {

class Pipeline;

void stop_at_exit(Pipeline& pipeline, bool uses_gpu);
void forget_at_exit(Pipeline& pipeline);

}  // namespace feedline
