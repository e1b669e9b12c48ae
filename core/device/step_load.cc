#include "device/step_load.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "device/reclaimer.h"

namespace feedline {
namespace {

thread_local StepLoad* current_load = nullptr;

void take_when_free(GpuAllowance& allowance, int64_t bytes, const CancelFlag* cancelled) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  for (bool more_may_come = bytes <= allowance.limit(); !allowance.try_take(bytes);) {
    if (!more_may_come || std::chrono::steady_clock::now() > deadline) {
      fail(Status::kOutOfMemory, "max_gpu_memory is ", allowance.limit(),
           " bytes, but the step needs ", bytes, " more, with ", allowance.in_use(),
           " in use by it and by the outputs that the program holds");
    }
    if (cancelled != nullptr) check_not_cancelled(*cancelled);
    more_may_come = Reclaimer::instance().hurry();
    Reclaimer::collect();
  }
}

}  // namespace

GpuCharge::~GpuCharge() {
  if (!account_) return;
  account_->bytes -= bytes_;
  if (account_->allowance) account_->allowance->give_back(bytes_);
}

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

GpuCharge StepLoad::charge(size_t size, const CancelFlag* cancelled) {
  const auto bytes = static_cast<int64_t>(size + size / 8);  // The pool rounds sizes up.
  if (!account_) account_ = std::make_shared<GpuCharge::Account>(allowance_);
  if (allowance_) take_when_free(*allowance_, bytes, cancelled);
  most_device_bytes_ = std::max(most_device_bytes_, account_->bytes += bytes);
  return {account_, bytes};
}

void StepLoad::take_turn(const CancelFlag* cancelled) {
  if (turns_ == nullptr || has_turn_) return;
  turns_->take(number_, cancelled);
  has_turn_ = true;
}

}  // namespace feedline
