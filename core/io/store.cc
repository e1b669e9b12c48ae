#include "io/store.h"

#include <mutex>

namespace feedline {
namespace {

// The first failure of a job that was no sample's fault. Each further call would wait as long for
// the same end.
class Outage {
 public:
  void throw_if_any() const {
    const std::scoped_lock lock(mutex_);
    if (error_) throw Error(*error_);
  }

  void note(const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_ && error.fault() == Fault::kOther) error_ = error;
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Error> error_;
};

}  // namespace

Failures Store::run(int64_t count, Task task, const IoOptions& options) const {
  const int calls = files_->calls_at_once();
  if (calls == 0) return threads_.run(count, bound(std::move(task)), options);
  return threads_.run(
      count, bound(std::move(task)),
      {.threads = calls, .cancelled = options.cancelled, .on_start = options.on_start});
}

Failures Store::run_once(int64_t count, Task task, int threads) const {
  const int calls = files_->calls_at_once();
  return IoThreads().run(count, bound(std::move(task)), {.threads = calls != 0 ? calls : threads});
}

std::function<void(int64_t)> Store::bound(Task task) const {
  if (files_->calls_at_once() == 0) {
    return [files = files_, task = std::move(task)](int64_t i) { task(*files, i); };
  }
  return [files = files_, task = std::move(task), outage = std::make_shared<Outage>()](int64_t i) {
    outage->throw_if_any();
    try {
      task(*files, i);
    } catch (const Error& error) {
      outage->note(error);
      throw;
    }
  };
}

}  // namespace feedline
