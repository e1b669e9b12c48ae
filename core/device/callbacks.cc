#include "device/callbacks.h"

#include "base/process.h"
#include "device/reclaimer.h"

namespace feedline {
namespace {

thread_local bool in_callback = false;

// An exception from a C callback has nowhere to go.
void call(const std::function<void()>& callback) noexcept {
  in_callback = true;
  callback();
  in_callback = false;
}

}  // namespace

ReleaseCallbacks& ReleaseCallbacks::instance() { return per_process<ReleaseCallbacks>(); }

bool ReleaseCallbacks::running() { return in_callback; }

void Loan::accept() noexcept {
  accepted_ = true;
  ++callbacks_.outstanding_;
}

Loan::~Loan() {
  if (!accepted_) return;
  const std::scoped_lock lock(callbacks_.mutex_);
  callbacks_.due_.splice(callbacks_.due_.end(), callback_);
}

// Those that fall due meanwhile are left, or a callback that feeds again would never let go.
uint64_t ReleaseCallbacks::run_due(Lock& lock) {
  const uint64_t end = started_ + due_.size();
  while (started_ < end) {
    const auto callback = due_.begin();
    callback->number = started_++;
    in_progress_.splice(in_progress_.end(), due_, callback);
    lock.unlock();
    call(callback->function);
    lock.lock();
    in_progress_.erase(callback);
    --outstanding_;
    finished_.notify_all();
  }
  return end;
}

void ReleaseCallbacks::run_due() {
  if (outstanding_ == 0 || in_callback) return;
  Reclaimer::collect();
  Lock lock(mutex_);
  run_due(lock);
}

void ReleaseCallbacks::finish_due() {
  if (outstanding_ == 0 || in_callback) return;
  Reclaimer::collect();
  Lock lock(mutex_);
  const uint64_t end = run_due(lock);
  finished_.wait(lock, [&] { return in_progress_.empty() || in_progress_.front().number >= end; });
}

}  // namespace feedline
