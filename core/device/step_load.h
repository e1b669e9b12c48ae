// What the step that a thread is computing asks of the GPU, and the limits that it shares with the
// other steps of its pipeline.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>

#include "device/event.h"

namespace feedline {

// A pipeline's device memory, under the option max_gpu_memory. Its buffers have a share in it.
class GpuAllowance {
 public:
  explicit GpuAllowance(int64_t limit) : limit_(limit) {}

  int64_t limit() const { return limit_; }
  int64_t in_use() const { return in_use_; }

  // False, with nothing taken, if that would pass the limit.
  bool try_take(int64_t bytes);
  void give_back(int64_t bytes) { in_use_ -= bytes; }

 private:
  int64_t limit_;
  std::atomic<int64_t> in_use_ = 0;
};

// Counts a block of device memory for a step, and for its pipeline's allowance, while it lives.
class GpuCharge {
 public:
  struct Account {
    std::shared_ptr<GpuAllowance> allowance;  // Null if there is no limit.
    std::atomic<int64_t> bytes = 0;
  };

  GpuCharge() = default;
  GpuCharge(std::shared_ptr<Account> account, int64_t bytes)
      : account_(std::move(account)), bytes_(bytes) {}
  ~GpuCharge();
  GpuCharge(GpuCharge&&) = default;
  GpuCharge& operator=(GpuCharge&&) = delete;

 private:
  std::shared_ptr<Account> account_;
  int64_t bytes_ = 0;
};

// Lets one step at a time hold a great deal of device memory. Of those that wait, the one with the
// lowest number goes first.
class GpuTurns {
 public:
  // Returns when the step that had the turn before has finished on the GPU.
  void take(int64_t number, const CancelFlag* cancelled);

  // `done` is the end of the step's work, or null.
  void pass_on(EventPtr done);

 private:
  std::mutex mutex_;
  std::condition_variable passed_on_;
  std::set<int64_t> waiting_;
  bool is_taken_ = false;
  EventPtr last_done_;
};

// It lives on the stack of the thread that computes the step, where allocations and operators find
// it. An eager call has none.
class StepLoad {
 public:
  // Null if this thread is not computing a step.
  static StepLoad* current();

  // `allowance` and `turns` may be null. `number` orders the step among those that want a turn.
  StepLoad(const std::shared_ptr<GpuAllowance>& allowance, GpuTurns* turns, int64_t number);
  ~StepLoad();
  StepLoad(const StepLoad&) = delete;
  StepLoad& operator=(const StepLoad&) = delete;

  const std::shared_ptr<GpuAllowance>& allowance() const { return allowance_; }

  // For an operator that is about to take so much memory, and to keep the GPU so busy, that other
  // steps would gain nothing by doing the same meanwhile. The step keeps the turn to its end.
  void take_turn(const CancelFlag* cancelled);

  // For a block that is about to be allocated. Under a limit it waits a while for dropped memory to
  // come back, and then fails with kOutOfMemory.
  GpuCharge charge(size_t size, const CancelFlag* cancelled);

  // The most that it has held at once.
  int64_t most_device_bytes() const { return most_device_bytes_; }

  // The longest that it has to wait for one file, which more cores or a larger GPU would not
  // shorten. The pipeline begins its steps that much earlier.
  std::chrono::microseconds slowest_file{0};

  EventPtr done;  // The end of its work, if it got that far.

 private:
  const std::shared_ptr<GpuAllowance>& allowance_;
  std::shared_ptr<GpuCharge::Account> account_;  // Made with the first charge.
  int64_t most_device_bytes_ = 0;
  GpuTurns* turns_;
  int64_t number_;
  bool has_turn_ = false;
  StepLoad* outer_;
};

}  // namespace feedline
