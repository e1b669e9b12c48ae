// Holds dropped memory until the GPU has finished with it, without making anyone wait.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "device/retired.h"

namespace feedline {

class Reclaimer {
 public:
  static Reclaimer& instance();

  // If there is no memory to note it in, this waits for the GPU instead.
  void retire(Retired memory) noexcept;

  // Frees what has finished. Allocations call it; a background thread sees to the rest. It
  // allocates nothing, not even the instance, so destructors may call it too.
  static void collect();

  // Waits until nothing is held, or the time is up. For when memory has run out.
  void drain(std::chrono::milliseconds limit);

  // True while more is in quarantine than one fence should take: producers should pause.
  bool congested() const { return congested_; }

  // Keeps the GPU's pools for a moment. For uses of it that no pipeline or batch outlasts, which
  // would otherwise create and destroy them at every step.
  void linger(std::shared_ptr<Gpu> gpu);

  // Ends the background thread for good.
  void stop();

 private:
  using Clock = std::chrono::steady_clock;

  void hold(Retired& memory);
  void collect_locked();
  void start_working();
  void fence(std::unique_lock<std::mutex>& lock);
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Retired> busy_;
  std::vector<Retired> quarantined_;
  std::map<std::shared_ptr<Gpu>, Clock::time_point> lingering_;  // Until when.
  size_t quarantined_bytes_ = 0;
  Clock::time_point last_quarantined_;
  Clock::time_point last_retired_;
  bool fencing_ = false;
  bool asleep_ = false;
  bool stopped_ = false;
  std::atomic<bool> congested_ = false;
  std::atomic<bool> any_busy_ = false;
  std::thread thread_;
};

}  // namespace feedline
