#include "base/cancel.h"

#include <utility>

#include "base/error.h"

namespace feedline {
namespace {

struct InterruptCheck {
  int (*function)(void*) = nullptr;
  void* context = nullptr;
  bool running = false;  // The calls that it makes itself do not ask it again.
};

thread_local InterruptCheck interrupt_check;

}  // namespace

void check_not_cancelled(const CancelFlag& cancelled) {
  if (cancelled) fail(Status::kCancelled, "the pipeline was cancelled");
}

void set_interrupt_check(int (*check)(void*), void* context) {
  interrupt_check.function = check;
  interrupt_check.context = context;
}

bool has_interrupt_check() { return interrupt_check.function != nullptr; }

void check_not_interrupted() {
  InterruptCheck& check = interrupt_check;
  if (check.function == nullptr || std::exchange(check.running, true)) return;
  const bool interrupted = check.function(check.context) != 0;
  check.running = false;
  if (interrupted) fail(Status::kInterrupted, "the call was interrupted");
}

}  // namespace feedline
