#include "device/thread_pool.h"

namespace feedline {

ThreadPool::ThreadPool(int size, const std::function<void()>& on_start) {
  try {
    for (int i = 0; i < size; ++i) {
      threads_.emplace_back([this, on_start] {
        if (on_start) on_start();
        work();
      });
    }
  } catch (...) {
    stop();
    throw;
  }
}

void ThreadPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(int64_t count, const std::function<void(int64_t)>& task) {
  if (count == 0) return;
  const auto job = std::make_shared<Job>(&task, count);
  std::unique_lock lock(mutex_);
  jobs_.push_back(job);
  lock.unlock();
  wake_.notify_all();
  lock.lock();
  job->done.wait(lock, [&] { return job->finished == count; });
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const std::shared_ptr<Job> job = jobs_.front();
    lock.unlock();
    int64_t finished = 0;
    for (int64_t i = job->next++; i < job->count; i = job->next++) {
      (*job->task)(i);
      ++finished;
    }
    lock.lock();
    if (!jobs_.empty() && jobs_.front() == job) jobs_.pop_front();
    job->finished += finished;
    if (finished != 0 && job->finished == job->count) job->done.notify_one();
  }
}

}  // namespace feedline
