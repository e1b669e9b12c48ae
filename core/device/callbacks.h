// The callbacks that give a caller's memory back.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

namespace feedline {

// They fall due on any thread, but run only at the end of an API call, with no lock held: our own
// threads must not enter a host language.
class ReleaseCallbacks {
 public:
  static ReleaseCallbacks& instance();

  // Whether this thread is inside a callback.
  static bool running();

  // Runs those that are due now. Inside a callback it does nothing, so they never nest.
  void run_due();

  // The same, and waits for those that other threads have started.
  void finish_due();

 private:
  friend class Loan;
  using Lock = std::unique_lock<std::mutex>;

  struct Callback {
    std::function<void()> function;
    uint64_t number = 0;  // In the order in which they start.
  };
  // Each moves from list to list in the node it was made in, so running out of memory loses none.
  using List = std::list<Callback>;

  // Returns how many had fallen due when it began.
  uint64_t run_due(Lock& lock);

  std::atomic<int64_t> outstanding_ = 0;  // Loans whose callbacks have not finished.
  std::mutex mutex_;
  std::condition_variable finished_;
  List due_;
  List in_progress_;
  uint64_t started_ = 0;
};

// The owner of a caller's memory. If it has been accepted, its callback falls due when it goes.
class Loan {
 public:
  explicit Loan(std::function<void()> release) : callback_{{std::move(release)}} {}
  ~Loan();
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  // For when nothing can fail any more: a failed call leaves the memory with the caller.
  void accept() noexcept;

 private:
  ReleaseCallbacks::List callback_;
  ReleaseCallbacks& callbacks_ = ReleaseCallbacks::instance();
  bool accepted_ = false;
};

}  // namespace feedline
