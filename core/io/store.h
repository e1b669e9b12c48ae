// Where a data set's files are kept, and the threads that wait for them.
#pragma once

#include <type_traits>

#include "io/file_system.h"
#include "io/io_threads.h"

namespace feedline {

// A reader reaches its files only within tasks that it gives to its store, so neither computing nor
// closing is held up by a call that waits in the system. Another kind of storage is
// another FileSystem.
//
// Every task must own all that it touches; see IoThreads::run. Every wait heeds the calling
// thread's interrupt check.
class Store {
 public:
  using Task = std::function<void(const FileSystem&, int64_t)>;

  explicit Store(std::shared_ptr<const FileSystem> files) : files_(std::move(files)) {}

  // For reading samples, on threads that stay. Calls `task` with 0 to count - 1. Remote storage
  // gets as many threads as suit it, and once it has failed the remaining calls are not made.
  Failures run(int64_t count, Task task, const IoOptions& options) const;

  // The same for opening a data set, on threads that end with the call.
  Failures run_once(int64_t count, Task task, int threads) const;

  // For threads of the caller's own, which nobody waits for without a way out.
  const std::shared_ptr<const FileSystem>& files() const { return files_; }

  // For one step of opening a data set. Returns or throws what `task(file_system)` does.
  template <class Function, class Result = std::invoke_result_t<Function, const FileSystem&>>
  Result call(Function task) const {
    const auto result = std::make_shared<Result>();
    const Failures failures = run_once(
        1, [task = std::move(task), result](auto& files, int64_t) { *result = task(files); }, 1);
    if (const std::optional<Error>& failure = failures[0]) throw Error(*failure);
    return std::move(*result);
  }

 private:
  std::function<void(int64_t)> bound(Task task) const;

  std::shared_ptr<const FileSystem> files_;
  mutable IoThreads threads_;
};

}  // namespace feedline
