#include "dataset/slice_loader.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <set>
#include <utility>

#include "base/process.h"
#include "base/thread.h"

namespace feedline {
namespace {

// No step waits for what is read ahead, so stopping the pipelines at exit does not end it.
struct LiveLoaders {
  std::mutex mutex;
  std::set<SliceLoader*> all;
  bool has_exit_handler = false;
};

void stop_all_loaders() {
  auto* live = per_process_if_made<LiveLoaders>();
  if (live == nullptr) return;
  const std::scoped_lock lock(live->mutex);
  for (SliceLoader* loader : live->all) loader->stop();
}

bool can_begin(const std::shared_ptr<Load>& load) { return !load->track->is_busy; }

// Remote blocks mostly wait. With workers to spare, the next blocks are opened while the last
// slices of the current ones arrive.
int num_workers(const Store& store, const IoOptions& options) {
  constexpr int kForRemote = 48;
  return std::max(options.threads, std::min(store.files()->calls_at_once(), kForRemote));
}

}  // namespace

// The threads work in shifts, each of which ends when there is nothing left to read. So an idle
// loader makes no call of its store, and wakes no thread.
struct SliceLoader::State {
  explicit State(OpenBlock open) : open(std::move(open)) {}

  void work(const FileSystem& files, int64_t own_shift) {
    Lock lock(mutex);
    while (shift == own_shift && !stopped) {
      const auto next = std::ranges::find_if(queue, can_begin);
      if (next != queue.end()) {
        const std::shared_ptr<Load> load = std::move(*next);
        queue.erase(next);
        read(files, *load, lock);
      } else if (reading > 0) {
        has_work.wait(lock);
      } else {
        ++shift;
        has_work.notify_all();
      }
    }
  }

  void read(const FileSystem& files, Load& load, Lock& lock) {
    load.track->is_busy = true;
    ++reading;
    lock.unlock();
    std::shared_ptr<const Rows> rows;
    std::optional<Error> failure;
    try {
      rows = read_slice(files, open, load.slice, *load.track);
    } catch (...) {
      failure = current_error();
    }
    if (load.ends_track) load.track->reader.reset();
    lock.lock();
    --reading;
    load.track->is_busy = false;
    load.rows = std::move(rows);
    end(load, failure);
  }

  void end(Load& load, const std::optional<Error>& failure) {
    load.is_pending = false;
    if (failure) {
      ++load.failures;
      load.latest_failure = failure;
    }
    load_ended.notify_all();
  }

  const OpenBlock open;
  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable load_ended;
  std::deque<std::shared_ptr<Load>> queue;  // By when they are due.
  int64_t reading = 0;
  int64_t shift = 0;
  CancelFlag stopped = false;
};

SliceLoader::SliceLoader(std::shared_ptr<const Store> store, OpenBlock open)
    : store_(std::move(store)), state_(std::make_shared<State>(std::move(open))) {
  auto& live = per_process<LiveLoaders>();
  const std::scoped_lock lock(live.mutex);
  if (!std::exchange(live.has_exit_handler, true)) std::atexit(stop_all_loaders);
  live.all.insert(this);
}

SliceLoader::~SliceLoader() {
  {
    auto& live = per_process<LiveLoaders>();
    const std::scoped_lock lock(live.mutex);
    live.all.erase(this);
  }
  stop();
}

SliceLoader::Lock SliceLoader::lock() const { return Lock(state_->mutex); }

void SliceLoader::request(const std::shared_ptr<Load>& load) {
  if (load->rows || load->is_pending) return;
  auto& queue = state_->queue;
  queue.insert(std::ranges::upper_bound(queue, load->due, {}, &Load::due), load);
  load->is_pending = true;
}

void SliceLoader::withdraw(const std::shared_ptr<Load>& load) {
  if (load->is_pending && std::erase(state_->queue, load) > 0) load->is_pending = false;
}

void SliceLoader::start(const IoOptions& options) {
  check_not_cancelled(state_->stopped);
  // A load whose track is busy is begun by that track's thread, and waking the others costs.
  if (std::ranges::none_of(state_->queue, can_begin)) return;
  if (!driver_.joinable()) {
    driver_ = start_thread([this, own = IoOptions{.threads = options.threads,
                                                  .cancelled = &state_->stopped,
                                                  .on_start = options.on_start}] { drive(own); });
  }
  state_->has_work.notify_all();
}

void SliceLoader::wait(Lock& lock) const {
  state_->load_ended.wait_for(lock, kCancelPollInterval);
  check_not_cancelled(state_->stopped);
}

void SliceLoader::stop() {
  {
    const Lock lock(state_->mutex);
    state_->stopped = true;
  }
  state_->has_work.notify_all();
  if (driver_.joinable()) driver_.join();
}

void SliceLoader::drive(const IoOptions& options) const {
  State& state = *state_;
  Lock lock(state.mutex);
  while (true) {
    state.has_work.wait(lock, [&] { return state.stopped || !state.queue.empty(); });
    if (state.stopped) return;
    const int64_t shift = state.shift;
    lock.unlock();
    std::optional<Error> failure;
    try {
      store_->run(
          num_workers(*store_, options),
          [shared = state_, shift](const FileSystem& files, int64_t) {
            shared->work(files, shift);
          },
          options);
    } catch (...) {
      failure = current_error();  // It was stopped, or could not start its threads.
    }
    lock.lock();
    for (; failure && !state.queue.empty(); state.queue.pop_front()) {
      state.end(*state.queue.front(), failure);
    }
  }
}

std::shared_ptr<const Rows> read_slice(const FileSystem& files, const OpenBlock& open,
                                       const Slice& slice, Track& track) {
  std::unique_ptr<BlockReader> reader = std::move(track.reader);
  try {
    return detecting_out_of_memory([&] {
      if (track.next > slice.first) reader.reset();
      if (!reader) reader = open(files, slice.block);
      std::shared_ptr<const Rows> rows = reader->read(slice.first, slice.count);
      track.reader = std::move(reader);
      track.next = slice.first + slice.count;
      return rows;
    });
  } catch (const Error& error) {
    if (error.fault() != Fault::kBadSample) throw;
    auto rows = std::make_shared<Rows>();
    rows->damage = error;
    return rows;
  }
}

}  // namespace feedline
