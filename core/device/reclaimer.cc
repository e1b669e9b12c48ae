#include "device/reclaimer.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/process.h"
#include "base/thread.h"

namespace feedline {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollInterval = 2ms;
constexpr auto kPollAfterLastRetirement = 100ms;  // Spares a busy pipeline the wake-up calls.

constexpr auto kLinger = 1s;

// A fence stalls the process's other CUDA calls, so it waits until it has this much to free, or
// until the exports have stopped.
constexpr size_t kFenceBytes = size_t{512} << 20;
constexpr size_t kFenceCount = 256;
constexpr auto kFenceWhenQuietFor = 500ms;

}  // namespace

Reclaimer& Reclaimer::instance() { return per_process<Reclaimer>(); }

void Reclaimer::retire(Retired memory) noexcept {
  try {
    hold(memory);
  } catch (...) {
    while (memory.quarantine && !memory.quarantine->fence())
      std::this_thread::sleep_for(kPollInterval);
    for (const EventPtr& use : memory.uses) {
      while (!use->done()) std::this_thread::sleep_for(kPollInterval);
    }
  }
}

void Reclaimer::hold(Retired& memory) {
  std::erase_if(memory.uses, [](const EventPtr& use) { return use->seen_done(); });
  if (memory.uses.empty() && !memory.quarantine) return;

  const std::scoped_lock lock(mutex_);
  last_retired_ = Clock::now();
  if (memory.quarantine) {
    memory.token.reset();  // `congested` is the back-pressure here.
    quarantined_bytes_ += quarantined_.emplace_back(std::move(memory)).size;
    last_quarantined_ = last_retired_;
    congested_ = quarantined_bytes_ >= kFenceBytes || quarantined_.size() >= kFenceCount;
  } else {
    busy_.push_back(std::move(memory));
    any_busy_ = true;
  }
  start_working(true);
}

void Reclaimer::linger(std::shared_ptr<Gpu> gpu) {
  const std::scoped_lock lock(mutex_);
  lingering_[std::move(gpu)] = Clock::now() + kLinger;
  start_working(true);
}

void Reclaimer::keep_shrinking(std::weak_ptr<Pool> pool, bool uses_gpu) {
  const std::scoped_lock lock(mutex_);
  large_pools_.push_back(std::move(pool));
  start_working(uses_gpu);
}

void Reclaimer::start_working(bool uses_gpu) {
  if (!thread_.joinable() && !stopped_) {
    thread_ = start_thread([this] { work(); });
    std::atexit([] { instance().stop(); });
  }
  // Exit handlers run last first, so ours is registered again once CUDA has registered its own.
  if (uses_gpu && !std::exchange(stops_before_cuda_, true)) std::atexit([] { instance().stop(); });
  if (asleep_ || congested_) wake_.notify_one();
}

void Reclaimer::collect() {
  auto* self = per_process_if_made<Reclaimer>();
  if (self == nullptr || !self->any_busy_) return;
  const std::scoped_lock lock(self->mutex_);
  self->collect_locked();
}

// Frees under the lock: when `collect` returns, what had finished is free and its callback is due,
// even if another thread saw it first.
void Reclaimer::collect_locked() {
  std::array<const Event*, 32> unfinished = {};  // The latest, each of which is asked only once.
  size_t found = 0;
  const auto finished = [&](const EventPtr& use) {
    if (std::ranges::find(unfinished, use.get()) != unfinished.end()) return false;
    if (use->done()) return true;
    unfinished[found++ % unfinished.size()] = use.get();
    return false;
  };
  std::erase_if(busy_, [&](const Retired& r) { return std::ranges::all_of(r.uses, finished); });
  any_busy_ = !busy_.empty();
}

bool Reclaimer::hurry() {
  std::unique_lock lock(mutex_);
  if (!fencing_ && busy_.empty() && quarantined_.empty()) return false;
  last_quarantined_ = {};
  lock.unlock();
  std::this_thread::sleep_for(kPollInterval);
  return true;
}

void Reclaimer::fence(std::unique_lock<std::mutex>& lock) {
  std::vector<Retired> taken = std::exchange(quarantined_, {});
  quarantined_bytes_ = 0;
  congested_ = false;
  fencing_ = true;
  lock.unlock();
  std::shared_ptr<Gpu> fenced;
  for (Retired& memory : taken) {
    if (memory.quarantine != fenced && memory.quarantine->fence()) fenced = memory.quarantine;
    if (memory.quarantine == fenced) memory.quarantine.reset();
  }
  for (Retired& memory : taken) retire(std::move(memory));
  fenced.reset();
  taken.clear();
  lock.lock();
  fencing_ = false;
}

void Reclaimer::shrink_pools(std::unique_lock<std::mutex>& lock) {
  auto pools = std::exchange(large_pools_, {});
  lock.unlock();
  std::erase_if(pools, [](const std::weak_ptr<Pool>& weak) {
    const std::shared_ptr<Pool> pool = weak.lock();
    return !pool || !pool->shrink();
  });
  lock.lock();
  large_pools_.splice(large_pools_.end(), pools);
  next_shrinking_ = Clock::now() + Pool::kShrinkInterval;
}

void Reclaimer::work() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    collect_locked();
    const auto now = Clock::now();
    std::erase_if(lingering_, [&](const auto& entry) { return now > entry.second; });
    if (!quarantined_.empty() && (congested_ || now > last_quarantined_ + kFenceWhenQuietFor)) {
      fence(lock);
    }
    if (!large_pools_.empty() && now >= next_shrinking_) shrink_pools(lock);
    if (stopped_) break;
    asleep_ = busy_.empty() && quarantined_.empty() && lingering_.empty() &&
              now > last_retired_ + kPollAfterLastRetirement;
    if (!asleep_) {
      wake_.wait_for(lock, kPollInterval);
    } else if (!large_pools_.empty()) {
      wake_.wait_until(lock, next_shrinking_);
    } else {
      wake_.wait(lock);
    }
    asleep_ = false;
  }
}

void Reclaimer::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  wake_.notify_one();
  if (thread.joinable()) thread.join();
}

}  // namespace feedline
