#include "io/io_threads.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <mutex>
#include <utility>

#include "base/thread.h"
#include "device/thread_pool.h"
#include "io/abandoning.h"

namespace feedline {
namespace {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// Storage is slow if work queues up while the regular threads use less than this share of their
// cores. The spare threads then work for a while, after which it has to prove slow again.
constexpr double kMostlyWaiting = 0.25;
constexpr int64_t kMostSpareThreads = 32;
constexpr std::chrono::seconds kSlowFor{1};

// How long the running calls of an abandoned job get to end, so that as a rule its memory is back
// when `run` throws.
constexpr std::chrono::milliseconds kGrace{50};

// Waking a thread and being woken by it takes far longer than reading one cached file. So while
// little jobs follow each other closely, one thread stays awake for the next, and the caller stays
// awake for the result. That is only worth a core where there are several.
constexpr std::chrono::microseconds kCloseBehind{500};
constexpr std::chrono::microseconds kLittleJobTakes{200};
constexpr int kLeastThreadsToSpin = 4;

// Storage answers at once if a job's calls take no longer than this in all. The page cache needs
// a tenth of it.
Clock::duration quick_time_for(int64_t calls, int64_t bytes) {
  return calls * std::chrono::microseconds(300) + bytes * std::chrono::nanoseconds(3);
}

// One call in so many is timed for that, as reading the clock is a system call on some hosts.
constexpr int64_t kTimeEvery = 16;

// So much later than that, a job is taken back from the pool.
constexpr std::chrono::milliseconds kOverdue{50};

template <class Condition>
void spin_until(Clock::duration longest, const Condition& condition) {
  const Clock::time_point deadline = Clock::now() + longest;
  while (!condition() && Clock::now() < deadline) continue;
}

struct Job {
  std::function<void(int64_t)> task;
  Failures failures;
  int64_t count = 0;
  std::atomic<int64_t> next = 0;
  std::atomic<bool> abandoned = false;
  bool is_hurried = false;            // It is one of a quick succession of little jobs.
  std::atomic<bool> is_lent = false;  // To the pool.
  std::atomic<int> workers = 0;       // The threads that may be making one of its calls.
  std::atomic<Clock::rep> time_in_calls = 0;
  std::condition_variable workers_left;

  int64_t not_started() const { return std::max<int64_t>(count - next, 0); }
  bool is_done() const { return not_started() == 0 && workers == 0; }
};

thread_local const CancelFlag* current_flag = nullptr;

// False if there was none left to make.
bool make_next_call(Job& job) {
  if (job.abandoned) return false;
  const int64_t i = job.next++;
  if (i >= job.count) return false;
  const bool is_timed = i % kTimeEvery == 0;
  const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
  current_flag = &job.abandoned;
  try {
    detecting_out_of_memory([&] { job.task(i); });
  } catch (...) {
    job.failures[i] = current_error();
  }
  current_flag = nullptr;
  if (is_timed) {
    job.time_in_calls += (Clock::now() - start).count() * std::min(kTimeEvery, job.count - i);
  }
  return true;
}

struct Worker {
  std::thread thread;
  bool is_serving = false;
};

// Threads that are woken together.
struct Crew {
  std::deque<Worker> workers;
  std::atomic<int32_t> wanted = 0;  // Not 0 if there is a job for them, or it is time to stop.
};

// How much CPU time a crew had used by some moment.
struct Usage {
  Clock::time_point when = Clock::now();
  std::chrono::nanoseconds cpu_time{0};
};

Usage usage_of(Crew& crew) {
  Usage usage;
  for (Worker& worker : crew.workers) {
    clockid_t clock = 0;
    timespec time = {};
    if (pthread_getcpuclockid(worker.thread.native_handle(), &clock) != 0) continue;
    clock_gettime(clock, &time);
    usage.cpu_time += std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }
  return usage;
}

}  // namespace

class IoThreads::State : public std::enable_shared_from_this<State> {
 public:
  void run(const std::shared_ptr<Job>& job, const IoOptions& options) {
    const Clock::duration quick_time = quick_time_for(job->count, options.bytes);
    const bool may_lend = options.pool != nullptr && !options.is_little;
    if (!may_lend || !answers_at_once_ || !run_on_pool(job, quick_time, options)) {
      submit(job, options);
      wait_for(*job, options);
    }
    if (may_lend) answers_at_once_ = job->time_in_calls <= quick_time.count();
  }

  void abandon(const std::shared_ptr<Job>& job, const IoOptions& options) {
    Lock lock(mutex_);
    job->abandoned = true;
    withdraw(job);
    const bool has_ended =
        job->workers_left.wait_for(lock, kGrace, [&] { return job->workers == 0; });
    lock.unlock();
    if (has_ended) {
      job->task = nullptr;
    } else if (job->is_lent) {
      options.pool->replace_lent_threads();
    }
  }

  void stop() {
    Lock lock(mutex_);
    stopping_ = true;
    publish();
    for (Crew* crew : {&regular_, &spare_}) {
      for (Worker& worker : crew->workers) {
        if (worker.is_serving) worker.thread.detach();
      }
    }
    lock.unlock();
    for (Crew* crew : {&regular_, &spare_}) {
      crew->wanted.notify_all();
      for (Worker& worker : crew->workers) {
        if (worker.thread.joinable()) worker.thread.join();
      }
    }
  }

 private:
  // False if the job is overdue, and has been taken back.
  bool run_on_pool(const std::shared_ptr<Job>& job, Clock::duration quick_time,
                   const IoOptions& options) {
    job->is_lent = true;
    options.pool->lend([self = shared_from_this(), job] { return self->step_on_pool(*job); },
                       options.bytes);
    const Clock::time_point deadline = Clock::now() + quick_time / options.threads + kOverdue;
    Lock lock = lock_soon();
    while (!job->workers_left.wait_for(lock, kCancelPollInterval, [&] { return job->is_done(); })) {
      lock.unlock();
      check_not_stopped(options);
      if (Clock::now() > deadline) {
        answers_at_once_ = job->is_lent = false;
        if (job->workers > 0) options.pool->replace_lent_threads();
        return false;
      }
      lock.lock();
    }
    return true;
  }

  bool step_on_pool(Job& job) {
    ++job.workers;
    const bool has_made_one = job.is_lent && make_next_call(job);
    if (--job.workers == 0 && (job.not_started() == 0 || job.abandoned)) {
      lock_soon().unlock();  // The waiter has then either seen this, or is asleep.
      job.workers_left.notify_one();
    }
    return has_made_one;
  }

  static void check_not_stopped(const IoOptions& options) {
    if (options.cancelled != nullptr) check_not_cancelled(*options.cancelled);
    check_not_interrupted();
  }

  void submit(const std::shared_ptr<Job>& job, const IoOptions& options) {
    Lock lock = lock_soon();
    grow(regular_, std::min<int64_t>(options.threads, job->count + std::ssize(jobs_) + serving_),
         options);
    if (slow_until_ && Clock::now() > *slow_until_) slow_until_.reset();
    const bool is_slow = slow_until_.has_value();
    const bool needs_one = options.is_little && !is_slow;
    if (needs_one && options.threads >= kLeastThreadsToSpin) {
      const Clock::time_point now = Clock::now();
      job->is_hurried = now < std::exchange(last_little_job_, now) + kCloseBehind;
    }
    jobs_.push_back(job);
    publish();
    lock.unlock();
    if (!needs_one) {
      regular_.wanted.notify_all();
    } else if (!one_is_awake_.exchange(false)) {
      regular_.wanted.notify_one();
    }
    if (is_slow) spare_.wanted.notify_all();
  }

  void wait_for(Job& job, const IoOptions& options) {
    const auto is_done = [&] { return job.is_done(); };
    if (job.is_hurried) spin_until(kLittleJobTakes, is_done);
    std::optional<Usage> last_look;
    Lock lock = lock_soon();
    while (!job.workers_left.wait_for(lock, kCancelPollInterval, is_done)) {
      if (job.not_started() > 0) add_threads_if_slow(job, last_look, options);
      lock.unlock();
      check_not_stopped(options);
      lock.lock();
    }
  }

  // All the threads want it at once, each for a moment. Asleep, they would wake one after another.
  Lock lock_soon() {
    constexpr int kTries = 1000;
    for (int i = 0; i < kTries; ++i) {
      if (mutex_.try_lock()) return {mutex_, std::adopt_lock};
    }
    return Lock(mutex_);
  }

  void publish() {
    regular_.wanted = stopping_ || !jobs_.empty() ? 1 : 0;
    spare_.wanted = stopping_ || (!jobs_.empty() && slow_until_) ? 1 : 0;
  }

  void withdraw(const std::shared_ptr<Job>& job) {
    std::erase(jobs_, job);
    publish();
  }

  void grow(Crew& crew, int64_t size, const IoOptions& options) {
    while (std::ssize(crew.workers) < size) {
      Worker& worker = crew.workers.emplace_back();
      try {
        worker.thread =
            start_thread([self = shared_from_this(), &crew, &worker, on_start = options.on_start] {
              if (on_start) on_start();
              self->work(crew, worker);
            });
      } catch (...) {
        crew.workers.pop_back();
        throw;
      }
    }
  }

  void add_threads_if_slow(const Job& job, std::optional<Usage>& last_look,
                           const IoOptions& options) {
    regular_.wanted.notify_all();  // A little job woke only one.
    const Usage now = usage_of(regular_);
    const std::optional<Usage> before = std::exchange(last_look, now);
    if (!before) return;
    const auto available = (now.when - before->when) * std::ssize(regular_.workers);
    if (now.cpu_time - before->cpu_time > kMostlyWaiting * available) return;
    slow_until_ = now.when + kSlowFor;
    const int64_t useful = serving_ + job.not_started() - std::ssize(regular_.workers);
    try {
      grow(spare_, std::min(useful, kMostSpareThreads), options);
    } catch (const std::exception&) {
      last_look.reset();  // The threads that there are will do the work, only later.
    }
    publish();
    spare_.wanted.notify_all();
  }

  void work(Crew& crew, Worker& self) {
    bool expects_more = false;
    while (true) {
      if (expects_more && &crew == &regular_ && !one_is_awake_.exchange(true)) {
        spin_until(kCloseBehind, [&] { return crew.wanted != 0; });
        one_is_awake_ = false;
      }
      crew.wanted.wait(0);
      Lock lock = lock_soon();
      if (stopping_) return;
      if (crew.wanted == 0) continue;
      const std::shared_ptr<Job> job = jobs_.front();
      ++job->workers;
      ++serving_;
      self.is_serving = true;
      if (job->count == 1) withdraw(job);  // There is nothing in it for another thread.
      lock.unlock();

      while (make_next_call(*job)) continue;
      expects_more = job->is_hurried;

      lock = lock_soon();
      withdraw(job);
      self.is_serving = false;
      --serving_;
      const bool is_last = --job->workers == 0;
      lock.unlock();
      if (is_last) job->workers_left.notify_one();
    }
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> jobs_;  // Those that may have calls to start, oldest first.
  Crew regular_;
  Crew spare_;
  int64_t serving_ = 0;                        // The threads of both crews that are at a job.
  std::atomic<bool> answers_at_once_ = false;  // By the latest job that was not little.
  std::optional<Clock::time_point> slow_until_;
  Clock::time_point last_little_job_;
  std::atomic<bool> one_is_awake_ = false;  // It will see the next job without being woken.
  bool stopping_ = false;
};

IoThreads::IoThreads() : state_(std::make_shared<State>()) {}

IoThreads::~IoThreads() { state_->stop(); }

Failures IoThreads::run(int64_t count, std::function<void(int64_t)> task,
                        const IoOptions& options) {
  if (options.cancelled != nullptr) check_not_cancelled(*options.cancelled);
  if (count == 0) return {};
  const auto job = std::make_shared<Job>(std::move(task), Failures(count), count);
  try {
    state_->run(job, options);
  } catch (...) {
    state_->abandon(job, options);
    throw;
  }
  job->task = nullptr;  // A thread may hold the job a moment longer.
  return std::move(job->failures);
}

void check_not_abandoned() {
  if (current_flag != nullptr) check_not_cancelled(*current_flag);
}

const CancelFlag* abandon_flag() { return current_flag; }

Abandonable::Abandonable(const CancelFlag& abandoned)
    : before_(std::exchange(current_flag, &abandoned)) {}

Abandonable::~Abandonable() { current_flag = before_; }

}  // namespace feedline
