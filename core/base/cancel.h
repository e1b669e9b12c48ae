// Ending waits early: for good, by a pipeline's flag, or for one call, by the caller's own check.
#pragma once

#include <atomic>
#include <chrono>

namespace feedline {

// Set once, to make waits give up with kCancelled.
using CancelFlag = std::atomic<bool>;
void check_not_cancelled(const CancelFlag& cancelled);

// The longest that a wait may sleep before it looks at the flag and the interrupt check again.
constexpr std::chrono::milliseconds kCancelPollInterval{10};

// See fdl_set_interrupt_check. A null function removes the calling thread's check.
void set_interrupt_check(int (*check)(void*), void* context);
bool has_interrupt_check();

// Throws kInterrupted if the calling thread's check says so. That runs the program's own code, so
// the caller must hold no lock that another call of the library may need.
void check_not_interrupted();

}  // namespace feedline
