#include "device/thread_pool.h"

#include <algorithm>
#include <chrono>

#include "base/thread.h"

namespace feedline {
namespace {

using Clock = std::chrono::steady_clock;

// A job that has waited this long shows that the pool, not its callers, holds the work up.
constexpr std::chrono::milliseconds kBehind{4};

constexpr int64_t kFarCostlier = 4;

}  // namespace

struct ThreadPool::Job {
  const std::function<void(int64_t)>* task;
  int64_t count;
  int64_t cost;
  Clock::time_point queued = Clock::now();
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> finished = 0;
  std::atomic<int32_t> done = 0;
};

ThreadPool::ThreadPool(int size, std::function<void()> on_start, int reserve)
    : on_start_(std::move(on_start)), reserve_(reserve) {
  threads_.reserve(size);
  try {
    for (int i = 0; i < size; ++i) {
      threads_.push_back(start_thread([this, in_reserve = i < reserve] {
        on_start_();
        work(in_reserve);
      }));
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
    publish_queue();
  }
  wanted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

// All the threads want it at once, each for a moment. Asleep, they would wake one after another.
std::unique_lock<std::mutex> ThreadPool::lock_queue() {
  constexpr int kTries = 1000;
  for (int i = 0; i < kTries; ++i) {
    if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
  }
  return std::unique_lock(mutex_);
}

void ThreadPool::publish_queue() {
  first_job_ = jobs_.empty() ? nullptr : jobs_.front().get();
  wanted_ = stopping_ || !jobs_.empty() ? 1 : 0;
}

void ThreadPool::run(int64_t count, const std::function<void(int64_t)>& task, int64_t cost) {
  if (count == 0) return;
  const auto job = std::make_shared<Job>(&task, count, cost);
  {
    const auto lock = lock_queue();
    auto place = jobs_.end();
    while (place != jobs_.begin() && place[-1]->cost / kFarCostlier > cost) --place;
    jobs_.insert(place, job);
    publish_queue();
  }
  wanted_.notify_all();
  job->done.wait(0);
}

// Until its items are all taken, or another job has got ahead of it.
void ThreadPool::serve(const std::shared_ptr<Job>& job) {
  int64_t finished = 0;
  while (first_job_ == job.get()) {
    const int64_t i = job->next++;
    if (i >= job->count) {
      const auto lock = lock_queue();
      std::erase(jobs_, job);
      publish_queue();
      break;
    }
    (*job->task)(i);
    ++finished;
  }
  if (finished == 0 || job->finished.fetch_add(finished) + finished != job->count) return;
  job->done = 1;
  job->done.notify_one();
}

void ThreadPool::work(bool in_reserve) {
  while (true) {
    wanted_.wait(0);
    auto lock = lock_queue();
    if (stopping_) return;
    if (jobs_.empty()) continue;
    const std::shared_ptr<Job> job = jobs_.front();
    const Clock::time_point behind = std::ranges::min(jobs_, {}, &Job::queued)->queued + kBehind;
    lock.unlock();
    if (in_reserve && Clock::now() < behind) {
      std::this_thread::sleep_until(behind);
    } else {
      serve(job);
    }
  }
}

}  // namespace feedline
