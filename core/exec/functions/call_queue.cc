#include "exec/functions/call_queue.h"

#include <algorithm>
#include <utility>

namespace feedline {
namespace {

// How long after the first `run` the program may take to start a thread that serves a function.
constexpr std::chrono::seconds kTimeToStartServing{5};

// The check runs the program's own code, so the mutex is let go for it.
void sleep_interruptibly(std::condition_variable& wake, std::unique_lock<std::mutex>& lock,
                         CallQueue::Clock::time_point until) {
  if (!has_interrupt_check()) {
    wake.wait_until(lock, until);
    return;
  }
  wake.wait_until(lock, std::min(until, CallQueue::Clock::now() + kCancelPollInterval));
  lock.unlock();
  check_not_interrupted();
  lock.lock();
}

}  // namespace

CallQueue::Turn::Turn(CallQueue& queue) : queue_(queue) {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.turns_.push_back(this);
}

CallQueue::Turn::~Turn() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.turns_.remove(this);
  queue_.wake_servers_.notify_all();
}

Reply CallQueue::Turn::ask(Call call) {
  const auto posted = std::make_shared<const Call>(std::move(call));
  std::unique_lock lock(queue_.mutex_);
  call_ = posted;
  queue_.wake_servers_.notify_all();
  while (!reply_) {
    check_not_cancelled(queue_.cancelled_);
    queue_.check_served(posted->name);
    sleep_interruptibly(queue_.wake_steps_, lock, Clock::now() + std::chrono::milliseconds(250));
  }
  Reply reply = std::move(*reply_);
  reply_.reset();
  return reply;
}

void CallQueue::check_served(const std::string& name) const {
  if (all_served_ || served_.contains(name) || !first_run_) return;
  require(Clock::now() < *first_run_ + kTimeToStartServing,
          "nothing in this program computes it. A stored graph holds a function's name, but not "
          "its code; give the pipeline that code, in C with fdl_pipeline_next_call");
}

CallQueue::Turn* CallQueue::next_to_take(std::optional<std::string_view> name) const {
  for (auto it = turns_.begin(); it != turns_.end(); ++it) {
    const Turn& turn = **it;
    if (!turn.call_ || turn.number_ != 0 || (name && *name != turn.call_->name)) continue;
    const auto has_passed = [&](const Turn* other) {
      return other->passed_.contains(turn.call_->name);
    };
    if (std::all_of(turns_.begin(), it, has_passed)) return *it;
  }
  return nullptr;
}

CallQueue::Taken CallQueue::take(std::optional<std::string_view> name,
                                 std::optional<Clock::time_point> deadline) {
  std::unique_lock lock(mutex_);
  if (name) served_.emplace(*name);
  all_served_ = all_served_ || !name;
  while (true) {
    check_not_cancelled(cancelled_);
    if (Turn* turn = next_to_take(name)) {
      turn->passed_.insert(turn->call_->name);
      turn->number_ = ++calls_taken_;
      wake_servers_.notify_all();  // The next step's call may be free to go now.
      return {turn->number_, turn->call_};
    }
    if (deadline && Clock::now() >= *deadline) fail(Status::kTimeout, "no call came in time");
    sleep_interruptibly(wake_servers_, lock,
                        deadline.value_or(Clock::now() + std::chrono::hours(1)));
  }
}

CallQueue::Turn* CallQueue::waiting_for(int64_t number) const {
  const auto it = std::ranges::find(turns_, number, &Turn::number_);
  return it != turns_.end() ? *it : nullptr;
}

std::shared_ptr<const Call> CallQueue::find(int64_t number) const {
  const std::scoped_lock lock(mutex_);
  require(number > 0 && number <= calls_taken_, "no call has had the number ", number);
  const Turn* turn = waiting_for(number);
  return turn != nullptr ? turn->call_ : nullptr;
}

void CallQueue::end(int64_t number, Reply reply) {
  const std::scoped_lock lock(mutex_);
  Turn* turn = waiting_for(number);
  if (turn == nullptr) return;
  turn->reply_ = std::move(reply);
  turn->call_.reset();
  turn->number_ = 0;
  wake_steps_.notify_all();
}

void CallQueue::note_run_called() {
  if (run_called_ || run_called_.exchange(true)) return;
  const std::scoped_lock lock(mutex_);
  first_run_ = Clock::now();
}

void CallQueue::note_cancelled() {
  const std::scoped_lock lock(mutex_);
  wake_steps_.notify_all();
  wake_servers_.notify_all();
}

}  // namespace feedline
