#include "exec/step_queue.h"

#include <algorithm>
#include <utility>

namespace feedline {

StepQueue::StepQueue(const Options& options)
    : description(std::make_shared<Description>(options)), cursor(description->readers) {}

void StepQueue::describe(Description fuller) {
  description = std::make_shared<Description>(std::move(fuller));
  cursor.move_to(cursor.schedule().position(), description->readers);
}

std::shared_ptr<QueuedStep> StepQueue::begin_step() {
  Schedule after = cursor.schedule();
  auto queued = steps.emplace_back(std::make_shared<QueuedStep>(after.next(inputs.next_fed())));
  try {
    queued->feeds = inputs.pop();
  } catch (...) {
    steps.pop_back();
    throw;
  }
  queued->fed_by_hand = std::ranges::any_of(queued->feeds, &Feed::by_hand);
  cursor.schedule() = after;
  return queued;
}

Position StepQueue::next_to_deliver() const {
  return steps.empty() ? cursor.schedule().position() : steps.front()->step.position;
}

StepQueue::Undelivered StepQueue::take_undelivered() {
  Undelivered dropped = {inputs.pop_all()};
  dropped.steps.swap(steps);
  return dropped;
}

void StepQueue::wait_as_caller(Lock& lock, std::optional<Clock::time_point> deadline) {
  if (has_interrupt_check()) {
    const auto next_look = Clock::now() + kCancelPollInterval;
    wake_callers.wait_until(lock, std::min(deadline.value_or(next_look), next_look));
    lock.unlock();
    check_not_interrupted();
    lock.lock();
  } else if (deadline) {
    wake_callers.wait_until(lock, *deadline);
  } else {
    wake_callers.wait(lock);
  }
}

}  // namespace feedline
