// The threads that share a pipeline's per-sample host work.
#pragma once

#include <atomic>
#include <condition_variable>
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
  // Each thread calls `on_start` first.
  explicit ThreadPool(int size, const std::function<void()>& on_start = {});
  ~ThreadPool() { stop(); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(threads_.size()); }

  // Calls `task`, which must not throw, with 0 to count - 1, starting them in that order. The
  // caller sleeps meanwhile, so the pool's size is the number of cores in use. Calls from several
  // threads are served oldest first.
  void run(int64_t count, const std::function<void(int64_t)>& task);

 private:
  struct Job {
    const std::function<void(int64_t)>* task;
    int64_t count;
    std::atomic<int64_t> next = 0;
    int64_t finished = 0;
    std::condition_variable done;
  };

  void work();
  void stop();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::shared_ptr<Job>> jobs_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace feedline
