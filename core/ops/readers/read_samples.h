// A reader's loop over the samples of a batch, on the threads of its store.
#pragma once

#include "io/store.h"
#include "op/run_context.h"

namespace feedline {

// What a system call on a path costs, in the unit of bytes touched.
constexpr int64_t kSystemCallCost = 8 << 10;

// As RunContext::for_each_sample_in_parallel, but the wait ends when the pipeline is cancelled or
// the call is interrupted. So `task` must own all that it touches, such as a copy of each Batch
// that it writes to; see IoThreads::run. `cost` is called on this thread.
void read_samples(const Store& store, RunContext& context, Store::Task task,
                  const std::function<int64_t(int64_t)>& cost);

}  // namespace feedline
