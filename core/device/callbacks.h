// The callbacks that give a caller's memory back.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

namespace feedline {

// They fall due on any thread, but run only at the end of an API call, with no lock held: our own
// threads must not enter a host language.
class ReleaseCallbacks {
 public:
  static ReleaseCallbacks& instance();

  // Whether this thread is inside a callback.
  static bool running();

  // An owner of the caller's memory. When it is dropped, the callback falls due.
  std::shared_ptr<void> owner(std::function<void()> callback);

  // Runs those that are due now. Inside a callback it does nothing, so they never nest.
  void run_due();

  // The same, and waits for those that other threads have started.
  void finish_due();

 private:
  using Lock = std::unique_lock<std::mutex>;

  // Returns how many had fallen due when it began.
  uint64_t run_due(Lock& lock);

  std::atomic<int64_t> outstanding_ = 0;  // Owners whose callbacks have not finished.
  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<std::function<void()>> due_;
  uint64_t started_ = 0;  // Callbacks are numbered in the order they start.
  std::set<uint64_t> in_progress_;
};

}  // namespace feedline
