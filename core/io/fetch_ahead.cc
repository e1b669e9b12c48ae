#include "io/fetch_ahead.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "base/thread.h"
#include "io/abandoning.h"

namespace feedline {
namespace {

using Lock = std::unique_lock<std::mutex>;

// Samples take unequal times, and steps take them in order. With a few for each thread, the threads
// go on while a step waits for its slowest.
constexpr int64_t kSamplesPerThread = 4;
constexpr int64_t kMostBytesAhead = 256 << 20;

// A sample that is this many steps behind those being taken belongs to a step that never came.
constexpr int64_t kStepsUntilForgotten = 64;

struct Taker {
  int64_t missing = 0;
  bool has_failed = false;
  std::condition_variable wake;
};

struct Entry {
  enum class Stage : uint8_t { kWaiting, kLoading, kDone };

  int64_t index = 0;
  int64_t number = 0;  // In the order of expecting.
  Stage stage = Stage::kWaiting;
  Taker* taker = nullptr;
  CancelFlag dropped = false;
  int64_t bytes_held = 0;  // While it is done and has no taker.
  FetchAhead::Loaded loaded;
};

using EntryPtr = std::shared_ptr<Entry>;

bool is_nobodys_fault(const std::optional<Error>& failure) {
  return failure && failure->fault() == Fault::kOther;
}

}  // namespace

class FetchAhead::State : public std::enable_shared_from_this<State> {
 public:
  State(std::shared_ptr<const FileSystem> files, Load load)
      : files_(std::move(files)), load_(std::move(load)) {}

  int64_t most_threads() const { return std::max(files_->calls_at_once(), 1); }

  void expect(std::span<const int64_t> indices, bool starts_over) {
    Lock lock(mutex_);
    if (starts_over) forget_before(next_number_);
    for (const int64_t index : indices) {
      if (index < 0) continue;
      const auto entry = std::make_shared<Entry>(index, next_number_++);
      by_number_.emplace(entry->number, entry);
      by_index_.emplace(index, entry);
      ahead_.push_back(entry);
    }
    put_threads_to_work(lock);
  }

  std::vector<Loaded> take(std::span<const int64_t> indices, const CancelFlag* cancelled) {
    std::vector<Loaded> results(indices.size());
    std::vector<EntryPtr> entries(indices.size());
    Taker taker;
    Lock lock(mutex_);
    const auto let_go = [&] {
      for (const EntryPtr& entry : entries) {
        if (!entry) continue;
        entry->taker = nullptr;
        entry->dropped = true;
      }
    };
    try {
      claim(indices, entries, taker);
      put_threads_to_work(lock);
      while (!taker.wake.wait_for(lock, kCancelPollInterval,
                                  [&] { return taker.missing == 0 || taker.has_failed; })) {
        lock.unlock();
        if (cancelled != nullptr) check_not_cancelled(*cancelled);
        check_not_interrupted();
        lock.lock();
      }
    } catch (...) {
      if (!lock) lock.lock();
      let_go();
      throw;
    }
    let_go();
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i]) results[i] = std::move(entries[i]->loaded);
    }
    return results;
  }

  void stop() {
    const Lock lock(mutex_);
    forget_before(next_number_);
    stopping_ = true;
    wake_threads_.notify_all();
  }

 private:
  void claim(std::span<const int64_t> indices, std::vector<EntryPtr>& entries, Taker& taker) {
    int64_t oldest = INT64_MAX;
    for (size_t i = 0; i < indices.size(); ++i) {
      if (indices[i] < 0) continue;
      EntryPtr entry;
      const auto found = by_index_.lower_bound(indices[i]);
      if (found != by_index_.end() && found->first == indices[i]) {
        entry = found->second;
        oldest = std::min(oldest, entry->number);
        remove(*entry);
      }
      // The server may be back by now.
      if (!entry || is_nobodys_fault(entry->loaded.failure)) {
        entry = std::make_shared<Entry>(indices[i]);
      }
      entries[i] = entry;
      if (entry->stage == Entry::Stage::kDone) continue;
      if (entry->stage == Entry::Stage::kWaiting) wanted_.push_back(entry);
      entry->taker = &taker;
      ++taker.missing;
    }
    largest_step_ = std::max(largest_step_, std::ssize(indices));
    if (oldest != INT64_MAX) forget_before(oldest - kStepsUntilForgotten * largest_step_);
  }

  // From those that are expected. The caller has a share in it.
  void remove(Entry& entry) {
    bytes_held_ -= std::exchange(entry.bytes_held, 0);
    auto [place, end] = by_index_.equal_range(entry.index);
    while (place != end && place->second.get() != &entry) ++place;
    if (place != end) by_index_.erase(place);
    by_number_.erase(entry.number);
  }

  void forget_before(int64_t number) {
    while (!by_number_.empty() && by_number_.begin()->first < number) {
      const EntryPtr entry = by_number_.begin()->second;
      entry->dropped = true;
      remove(*entry);
    }
  }

  // How many of the samples that nobody waits for may be begun. None until their size is known.
  int64_t room_ahead() const {
    if (loads_ == 0) return 0;
    return (kMostBytesAhead - bytes_held_) / (bytes_loaded_ / loads_ + 1) - loading_;
  }

  // The queues may hold entries that have been begun or dropped since.
  static bool has_work(std::deque<EntryPtr>& queue) {
    while (!queue.empty() && (queue[0]->dropped || queue[0]->stage != Entry::Stage::kWaiting)) {
      queue.pop_front();
    }
    return !queue.empty();
  }

  EntryPtr next_to_load() {
    const bool is_ahead = !has_work(wanted_);
    if (!has_work(ahead_) && is_ahead) return nullptr;
    if (is_ahead && room_ahead() <= 0) return nullptr;
    std::deque<EntryPtr>& queue = is_ahead ? ahead_ : wanted_;
    EntryPtr entry = std::move(queue.front());
    queue.pop_front();
    return entry;
  }

  // A thread that finds more work wakes the next, so one is enough to wake.
  void put_threads_to_work(Lock& lock) {
    wake_threads_.notify_one();
    while (threads_ <
           std::min(most_threads(), loading_ + std::ssize(wanted_) + std::ssize(ahead_))) {
      ++threads_;
      lock.unlock();
      try {
        start_thread([self = shared_from_this()] { self->work(); }).detach();
      } catch (...) {
        lock.lock();
        if (--threads_ == 0) throw;
        return;  // The threads that there are will do the work, only later.
      }
      lock.lock();
    }
  }

  void work() {
    Lock lock(mutex_);
    while (!stopping_) {
      const EntryPtr entry = next_to_load();
      if (!entry) {
        wake_threads_.wait(lock);
        continue;
      }
      entry->stage = Entry::Stage::kLoading;
      ++loading_;
      const bool has_more = has_work(wanted_) || has_work(ahead_);
      lock.unlock();
      if (has_more) wake_threads_.notify_one();
      Loaded loaded;
      int64_t bytes = 0;
      try {
        const Abandonable scope(entry->dropped);
        loaded.file = load_(*files_, entry->index);
        bytes = loaded.file->version().size;
      } catch (...) {
        loaded.failure = current_error();
      }
      lock.lock();
      finish(*entry, std::move(loaded), bytes);
    }
  }

  void finish(Entry& entry, Loaded loaded, int64_t bytes) {
    --loading_;
    if (loaded.file) {
      ++loads_;
      bytes_loaded_ += bytes;
    }
    if (entry.dropped) return;
    entry.stage = Entry::Stage::kDone;
    entry.loaded = std::move(loaded);
    if (entry.taker == nullptr) {
      bytes_held_ += entry.bytes_held = bytes;
      return;
    }
    Taker& taker = *entry.taker;
    if (is_nobodys_fault(entry.loaded.failure)) taker.has_failed = true;
    if (--taker.missing == 0 || taker.has_failed) taker.wake.notify_one();
  }

  const std::shared_ptr<const FileSystem> files_;
  const Load load_;

  std::mutex mutex_;
  std::condition_variable wake_threads_;
  std::map<int64_t, EntryPtr> by_number_;  // Those that are expected and have no taker.
  std::multimap<int64_t, EntryPtr> by_index_;
  std::deque<EntryPtr> wanted_;  // To be loaded first, as they have a taker.
  std::deque<EntryPtr> ahead_;
  int64_t next_number_ = 0;
  int64_t largest_step_ = 0;
  int64_t threads_ = 0;
  int64_t loading_ = 0;
  int64_t loads_ = 0;
  int64_t bytes_loaded_ = 0;
  int64_t bytes_held_ = 0;
  bool stopping_ = false;
};

FetchAhead::FetchAhead(std::shared_ptr<const FileSystem> files, Load load)
    : state_(std::make_shared<State>(std::move(files), std::move(load))) {}

FetchAhead::~FetchAhead() { state_->stop(); }

int64_t FetchAhead::samples_ahead() const { return kSamplesPerThread * state_->most_threads(); }

void FetchAhead::expect(std::span<const int64_t> indices, bool starts_over) const {
  state_->expect(indices, starts_over);
}

std::vector<FetchAhead::Loaded> FetchAhead::take(std::span<const int64_t> indices,
                                                 const CancelFlag* cancelled) const {
  return state_->take(indices, cancelled);
}

}  // namespace feedline
