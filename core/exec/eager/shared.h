// What all eager calls and debug steps of a process share.
#pragma once

#include <memory>

#include "device/thread_pool.h"
#include "exec/outputs.h"

namespace feedline {

// A size of 0 is the usable cores.
std::shared_ptr<ThreadPool> shared_pool(int size);

// The stream of calls that name none. It is null for no GPU, and otherwise lasts for good.
cudaStream_t shared_stream(const std::shared_ptr<Gpu>& gpu);

// Memory is reused only once the host has seen the GPU finish with it, and a loop of calls can run
// a thousand launches ahead. So this waits for earlier calls while theirs is more than 4 GiB.
void limit_backlog(const Outputs& outputs);

}  // namespace feedline
