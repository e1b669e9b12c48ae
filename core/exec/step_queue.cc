#include "exec/step_queue.h"

#include <algorithm>
#include <utility>

namespace feedline {
namespace {

int64_t ticket_of(const std::shared_ptr<QueuedStep>& queued) { return queued->marks.ticket; }

}  // namespace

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
  for (const Feed& feed : queued->feeds) {
    if (feed.marks.tag != 0) queued->marks.tag = feed.marks.tag;
    if (feed.marks.ticket != 0) queued->marks.ticket = feed.marks.ticket;
  }
  cursor.schedule() = after;
  return queued;
}

std::shared_ptr<QueuedStep> StepQueue::take_set_aside(int64_t ticket) {
  const auto it = std::ranges::find(set_aside, ticket, ticket_of);
  if (it == set_aside.end()) return nullptr;
  std::shared_ptr<QueuedStep> queued = std::move(*it);
  set_aside.erase(it);
  return queued;
}

bool StepQueue::awaits(int64_t ticket) const {
  return std::ranges::count(steps, ticket, ticket_of) > 0 || inputs.has_ticket(ticket);
}

Position StepQueue::next_to_deliver() const {
  const auto plain = std::ranges::find(set_aside, 0, ticket_of);
  if (plain != set_aside.end()) return (*plain)->step.position;
  return steps.empty() ? cursor.schedule().position() : steps.front()->step.position;
}

StepQueue::Undelivered StepQueue::take_undelivered() {
  Undelivered dropped = {inputs.pop_all()};
  dropped.steps.swap(steps);
  while (auto plain = take_set_aside(0)) dropped.steps.push_back(std::move(plain));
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
