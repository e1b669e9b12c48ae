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

  int size() const { return size_; }
  int size_without_reserve() const { return size() - reserve_; }

  // What its threads called first, for other threads that work for the same pipeline.
  const std::function<void()>& on_start() const { return on_start_; }

  // Calls `task`, which must not throw, with 0 to count - 1, starting them in that order. The
  // caller sleeps meanwhile, so the pool's size is the number of cores in use. Calls from several
  // threads are served oldest first, but one of far less `cost` does not wait for the others.
  void run(int64_t count, const std::function<void(int64_t)>& task, int64_t cost = 0);

  // Lends the threads to work that is quick as a rule, but may block: they call `step`, which must
  // not throw, until it gives false. This returns at once, so `step` must own all that it touches.
  void lend(std::function<bool()> step, int64_t cost) const;

  // Leaves behind the threads that are in such a step, and starts others. Whoever has lent them
  // calls this if a step does not return, as destroying the pool would wait for it.
  void replace_lent_threads() const;

 private:
  struct Job;
  struct Seat;

  void submit(const std::shared_ptr<Job>& job) const;
  void fill_seats() const;
  void work(Seat& seat, bool in_reserve) const;
  void serve(const std::shared_ptr<Job>& job) const;
  bool serve_lent(const std::shared_ptr<Job>& job, Seat& seat) const;
  void withdraw(const std::shared_ptr<Job>& job) const;
  std::unique_lock<std::mutex> lock_queue() const;
  void publish_queue() const;
  void stop();

  std::function<void()> on_start_;
  int size_;
  int reserve_;
  mutable std::mutex mutex_;
  mutable std::deque<std::shared_ptr<Job>> jobs_;
  mutable std::vector<std::shared_ptr<Seat>> seats_;  // Null where a thread has to be started.
  bool stopping_ = false;
  // What the threads watch without the mutex.
  mutable std::atomic<const Job*> first_job_ = nullptr;
  mutable std::atomic<int32_t> wanted_ = 0;  // Not 0 if there is a job, or it is time to stop.
};

}  // namespace feedline
