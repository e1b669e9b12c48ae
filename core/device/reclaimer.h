// Gives memory back in the background: dropped memory once the GPU has finished with it, and what
// the pools no longer need.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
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

  // For when memory has run out: hurries whatever is held, and waits a moment. False, at once, if
  // nothing is held.
  bool hurry();

  // Calls Pool::shrink in the background, for as long as the pool lives and is large.
  void keep_shrinking(std::weak_ptr<Pool> pool, bool uses_gpu);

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
  void start_working(bool uses_gpu);
  void fence(std::unique_lock<std::mutex>& lock);
  void shrink_pools(std::unique_lock<std::mutex>& lock);
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Retired> busy_;
  std::vector<Retired> quarantined_;
  std::map<std::shared_ptr<Gpu>, Clock::time_point> lingering_;  // Until when.
  std::list<std::weak_ptr<Pool>> large_pools_;
  Clock::time_point next_shrinking_;
  size_t quarantined_bytes_ = 0;
  Clock::time_point last_quarantined_;
  Clock::time_point last_retired_;
  bool fencing_ = false;
  bool asleep_ = false;
  bool stopped_ = false;
  bool stops_before_cuda_ = false;
  std::atomic<bool> congested_ = false;
  std::atomic<bool> any_busy_ = false;
  std::thread thread_;
};

}  // namespace feedline
