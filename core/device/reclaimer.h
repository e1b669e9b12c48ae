// Holds dropped memory until the GPU has finished with it, without making anyone wait.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "device/event.h"

namespace feedline {

// Memory that nobody holds any more, but that queued GPU work may still use.
struct Retired {
  std::shared_ptr<void> owner;  // Dropping it frees the memory.
  size_t size = 0;
  std::vector<EventPtr> uses;
  // Set if it was used on a stream that may be gone, where recording an event would crash. Only
  // a fence of the whole device then tells when it is free.
  std::shared_ptr<Gpu> quarantine;
  std::shared_ptr<void> token;  // Held until the uses are over; see Buffer::hold_while_busy.
};

class Reclaimer {
 public:
  static Reclaimer& instance();

  void retire(Retired memory);

  // Frees what has finished. Allocations call it; a background thread sees to the rest.
  void collect();

  // Waits until nothing is held, or the time is up. For when memory has run out.
  void drain(std::chrono::milliseconds limit);

  // True while more is in quarantine than one fence should take: producers should pause.
  bool congested() const { return congested_; }

  // An owner for a caller's memory. Its callback runs in a later `run_callbacks`, never on one of
  // our threads, which must not enter a host language.
  std::shared_ptr<void> foreign_owner(std::function<void()> callback);

  // Runs the callbacks that are due, with no lock held. Every API call ends with it.
  void run_callbacks();

  // Ends the background thread for good.
  void stop();

 private:
  using Clock = std::chrono::steady_clock;

  void collect_locked();
  void fence(std::unique_lock<std::mutex>& lock);
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Retired> busy_;
  std::vector<Retired> quarantined_;
  size_t quarantined_bytes_ = 0;
  Clock::time_point last_quarantined_;
  Clock::time_point last_retired_;
  bool fencing_ = false;
  bool asleep_ = false;
  bool stopped_ = false;
  std::atomic<bool> congested_ = false;
  std::atomic<bool> any_busy_ = false;
  std::thread thread_;

  std::mutex callbacks_mutex_;
  std::vector<std::function<void()>> due_callbacks_;
  std::atomic<int64_t> foreign_owners_ = 0;  // Whose callbacks have not started yet.
};

}  // namespace feedline
