// Threads for blocking calls, which whoever waits for them can leave behind.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/cancel.h"
#include "base/error.h"

namespace feedline {

class ThreadPool;

struct IoOptions {
  // How many threads work while storage answers at once, so that each keeps a core busy. Spare
  // ones join in while those mostly wait.
  int threads = 1;
  bool is_little = false;  // One thread would be done before several have woken up.
  // While storage answers at once, this pool's threads do the work. Threads of our own would take
  // turns with them for the same cores, which costs a tenth of a pipeline's rate.
  const ThreadPool* pool = nullptr;
  int64_t bytes =
      0;  // About how many the calls read in all, to tell slow storage from large files.
  const CancelFlag* cancelled = nullptr;
  std::function<void()> on_start = {};  // Each new thread calls it first.
};

// For each call of a task, what it threw.
using Failures = std::vector<std::optional<Error>>;

// They start when they are first needed. Any number of threads may call `run` at once.
class IoThreads {
 public:
  IoThreads();
  ~IoThreads();  // It does not wait for a thread that is stuck.
  IoThreads(const IoThreads&) = delete;
  IoThreads& operator=(const IoThreads&) = delete;

  // Calls `task` with 0 to count - 1, starting them in that order, and waits.
  //
  // If the wait is cancelled or interrupted it throws, though a call may be stuck in the system and
  // go on at any later time. So the task must own all that it touches, by value or by shared_ptr,
  // and capture no reference and no `this`. It is destroyed once its last call has returned.
  Failures run(int64_t count, std::function<void(int64_t)> task, const IoOptions& options);

 private:
  class State;
  std::shared_ptr<State> state_;  // Each thread has a share in it.
};

// Throws kCancelled within a task that nobody waits for any more, and does nothing elsewhere.
void check_not_abandoned();

}  // namespace feedline
