#include "device/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/thread.h"

namespace feedline {
namespace {

using Clock = std::chrono::steady_clock;

// A job that has waited this long shows that the pool, not its callers, holds the work up.
constexpr std::chrono::milliseconds kBehind{4};

constexpr int64_t kFarCostlier = 4;

}  // namespace

struct ThreadPool::Job {
  const std::function<void(int64_t)>* task;  // Null for lent work, which has `step` instead.
  int64_t count;
  int64_t cost;
  std::function<bool()> step = {};
  Clock::time_point queued = Clock::now();
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> finished = 0;
  std::atomic<int32_t> done = 0;
};

struct ThreadPool::Seat {
  std::thread thread;
  // The thread and `replace_lent_threads` race to clear it. A thread that loses has been left
  // behind, and may no longer touch the pool.
  std::atomic<bool> is_lent = false;
};

ThreadPool::ThreadPool(int size, std::function<void()> on_start, int reserve)
    : on_start_(std::move(on_start)), size_(size), reserve_(reserve), seats_(size) {
  try {
    fill_seats();
  } catch (...) {
    stop();
    throw;
  }
}

void ThreadPool::fill_seats() const {
  for (int i = 0; i < size_; ++i) {
    if (seats_[i]) continue;
    auto seat = std::make_shared<Seat>();
    seat->thread = start_thread([this, seat, in_reserve = i < reserve_] {
      on_start_();
      work(*seat, in_reserve);
    });
    seats_[i] = std::move(seat);
  }
}

void ThreadPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    publish_queue();
  }
  wanted_.notify_all();
  for (const auto& seat : seats_) {
    if (seat) seat->thread.join();
  }
}

// All the threads want it at once, each for a moment. Asleep, they would wake one after another.
std::unique_lock<std::mutex> ThreadPool::lock_queue() const {
  constexpr int kTries = 1000;
  for (int i = 0; i < kTries; ++i) {
    if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
  }
  return std::unique_lock(mutex_);
}

void ThreadPool::publish_queue() const {
  first_job_ = jobs_.empty() ? nullptr : jobs_.front().get();
  wanted_ = stopping_ || !jobs_.empty() ? 1 : 0;
}

void ThreadPool::submit(const std::shared_ptr<Job>& job) const {
  {
    const auto lock = lock_queue();
    fill_seats();
    auto place = jobs_.end();
    while (place != jobs_.begin() && place[-1]->cost / kFarCostlier > job->cost) --place;
    jobs_.insert(place, job);
    publish_queue();
  }
  wanted_.notify_all();
}

void ThreadPool::withdraw(const std::shared_ptr<Job>& job) const {
  const auto lock = lock_queue();
  std::erase(jobs_, job);
  publish_queue();
}

void ThreadPool::run(int64_t count, const std::function<void(int64_t)>& task, int64_t cost) {
  if (count == 0) return;
  const auto job = std::make_shared<Job>(&task, count, cost);
  submit(job);
  job->done.wait(0);
}

void ThreadPool::lend(std::function<bool()> step, int64_t cost) const {
  submit(std::make_shared<Job>(nullptr, 0, cost, std::move(step)));
}

void ThreadPool::replace_lent_threads() const {
  const std::scoped_lock lock(mutex_);
  for (std::shared_ptr<Seat>& seat : seats_) {
    if (seat && seat->is_lent.exchange(false)) std::exchange(seat, nullptr)->thread.detach();
  }
  fill_seats();
}

// Until its items are all taken, or another job has got ahead of it.
void ThreadPool::serve(const std::shared_ptr<Job>& job) const {
  int64_t finished = 0;
  while (first_job_ == job.get()) {
    const int64_t i = job->next++;
    if (i >= job->count) {
      withdraw(job);
      break;
    }
    (*job->task)(i);
    ++finished;
  }
  if (finished == 0 || job->finished.fetch_add(finished) + finished != job->count) return;
  job->done = 1;
  job->done.notify_one();
}

// The same for lent work. False if the thread has been left behind.
bool ThreadPool::serve_lent(const std::shared_ptr<Job>& job, Seat& seat) const {
  while (first_job_ == job.get()) {
    seat.is_lent = true;
    const bool has_more = job->step();
    if (!seat.is_lent.exchange(false)) return false;
    if (!has_more) withdraw(job);
  }
  return true;
}

void ThreadPool::work(Seat& seat, bool in_reserve) const {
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
    } else if (job->task != nullptr) {
      serve(job);
    } else if (!serve_lent(job, seat)) {
      return;
    }
  }
}

}  // namespace feedline
