#include "base/process.h"

#include <pthread.h>

namespace feedline {
namespace {

std::atomic<uint32_t> depth{0};
[[maybe_unused]] const int kWatchingForks = pthread_atfork(nullptr, nullptr, [] { ++depth; });

}  // namespace

uint32_t fork_depth() { return depth.load(std::memory_order_relaxed); }

}  // namespace feedline
