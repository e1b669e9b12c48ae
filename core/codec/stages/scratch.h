// Places the arrays of a decoder's jobs in one allocation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/host_device.h"

namespace feedline {

// Puts the job's arrays one after another from `next` on, and returns their end. From 0, that is
// their size. Each decoder has an `assign_scratch` beside its job.
template <class Job>
uintptr_t lay_out(Job& job, uintptr_t next) {
  constexpr size_t kAlignment = 32;  // A sector of the L2 cache.
  assign_scratch(job, [&](size_t bytes) {
    return reinterpret_cast<void*>(std::exchange(next, next + round_up(bytes, kAlignment)));
  });
  return next;
}

}  // namespace feedline
