#include "base/process.h"

#include <pthread.h>

namespace feedline {
namespace {

std::atomic<uint32_t> depth{0};
std::mutex mutex;

[[maybe_unused]] const int kWatchingForks =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                   [] {
                     ++depth;
                     mutex.unlock();
                   });

}  // namespace

std::mutex& fork_safe_mutex() { return mutex; }

uint32_t fork_depth() { return depth.load(std::memory_order_relaxed); }

}  // namespace feedline
