// The threads that share a pipeline's per-sample host work.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace feedline {

class ThreadPool {
 public:
  // Each thread calls `on_start` first. `reserve` of them, which is not all, work only when the
  // pool falls behind, and otherwise leave their cores to the callers.
  explicit ThreadPool(int size, std::function<void()> on_start = [] {}, int reserve = 0);
  ~ThreadPool() { stop(); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(threads_.size()); }
  int size_without_reserve() const { return size() - reserve_; }

  // What its threads called first, for other threads that work for the same pipeline.
  const std::function<void()>& on_start() const { return on_start_; }

  // Calls `task`, which must not throw, with 0 to count - 1, starting them in that order. The
  // caller sleeps meanwhile, so the pool's size is the number of cores in use. Calls from several
  // threads are served oldest first, but one of far less `cost` does not wait for the others.
  void run(int64_t count, const std::function<void(int64_t)>& task, int64_t cost = 0);

 private:
  struct Job;

  void work(bool in_reserve);
  void serve(const std::shared_ptr<Job>& job);
  std::unique_lock<std::mutex> lock_queue();
  void publish_queue();
  void stop();

  std::function<void()> on_start_;
  int reserve_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> jobs_;
  bool stopping_ = false;
  // What the threads watch without the mutex.
  std::atomic<const Job*> first_job_ = nullptr;
  std::atomic<int32_t> wanted_ = 0;  // Not 0 if there is a job, or it is time to stop.
  std::vector<std::thread> threads_;
};

}  // namespace feedline
