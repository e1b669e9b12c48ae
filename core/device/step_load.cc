#include "device/step_load.h"

#include <utility>

namespace feedline {
namespace {

thread_local StepLoad* current_load = nullptr;

}  // namespace

bool GpuAllowance::try_take(int64_t bytes) {
  for (int64_t used = in_use_; bytes <= limit_ - used;) {
    if (in_use_.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

void GpuTurns::take(int64_t number, const CancelFlag* cancelled) {
  std::unique_lock lock(mutex_);
  waiting_.insert(number);
  const auto is_next = [&] { return !is_taken_ && *waiting_.begin() == number; };
  try {
    while (true) {
      const bool is_free = passed_on_.wait_for(lock, kCancelPollInterval, is_next);
      const EventPtr before = is_free ? last_done_ : nullptr;
      if (is_free && (!before || before->seen_done())) break;
      lock.unlock();
      if (cancelled != nullptr) check_not_cancelled(*cancelled);
      check_not_interrupted();
      if (before) before->wait(cancelled);
      lock.lock();
    }
  } catch (...) {
    if (!lock) lock.lock();
    waiting_.erase(number);
    passed_on_.notify_all();
    throw;
  }
  waiting_.erase(number);
  is_taken_ = true;
}

void GpuTurns::pass_on(EventPtr done) {
  const std::scoped_lock lock(mutex_);
  last_done_.swap(done);
  is_taken_ = false;
  passed_on_.notify_all();
}

StepLoad* StepLoad::current() { return current_load; }

StepLoad::StepLoad(const std::shared_ptr<GpuAllowance>& allowance, GpuTurns* turns, int64_t number)
    : allowance_(allowance),
      turns_(turns),
      number_(number),
      outer_(std::exchange(current_load, this)) {}

StepLoad::~StepLoad() {
  current_load = outer_;
  if (has_turn_) turns_->pass_on(std::move(done));
}

void StepLoad::take_turn(const CancelFlag* cancelled) {
  if (turns_ == nullptr || has_turn_) return;
  turns_->take(number_, cancelled);
  has_turn_ = true;
}

}  // namespace feedline
