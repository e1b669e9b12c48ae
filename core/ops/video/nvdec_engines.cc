#include "ops/video/nvdec_engines.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/process.h"
#include "base/thread.h"

namespace feedline {
namespace {

constexpr int kThreadsPerEngine = 2;

struct OpenEngines {
  std::mutex mutex;
  std::map<int, std::weak_ptr<NvdecEngines>> by_gpu;
  bool has_exit_handler = false;
  bool is_exiting = false;
};

void stop_all_engines() {
  auto* open = per_process_if_made<OpenEngines>();
  if (open == nullptr) return;
  const std::scoped_lock lock(open->mutex);
  open->is_exiting = true;
  for (const auto& [gpu, weak] : open->by_gpu) {
    if (const std::shared_ptr<NvdecEngines> engines = weak.lock()) engines->stop();
  }
}

}  // namespace

std::shared_ptr<NvdecEngines> NvdecEngines::open(const Gpu& gpu) {
  auto& open = per_process<OpenEngines>();
  const std::scoped_lock lock(open.mutex);
  if (open.is_exiting) fail(Status::kCancelled, "the process is exiting");
  std::shared_ptr<NvdecEngines> engines = open.by_gpu[gpu.id()].lock();
  if (!engines) open.by_gpu[gpu.id()] = engines = std::make_shared<NvdecEngines>(gpu);
  // The driver's library has only now been loaded, so it would be gone before pipelines stop.
  if (!std::exchange(open.has_exit_handler, true)) std::atexit(stop_all_engines);
  return engines;
}

NvdecEngines::NvdecEngines(const Gpu& gpu) : context_(gpu.context()) {
  const ContextScope scope(context_);
  const int count = kThreadsPerEngine * video_hooks().count_nvdec_engines();
  free_seats_.reserve(count);
  threads_.reserve(count);
  for (int i = 0; i < count; ++i) free_seats_.push_back(&seats_.emplace_back(context_));
  try {
    for (int i = 0; i < count; ++i) threads_.push_back(start_thread([this] { work(); }));
  } catch (...) {
    stop();
    throw;
  }
}

void NvdecEngines::offer(Task& task) {
  const std::scoped_lock lock(mutex_);
  if (stopping_) return;
  queue_.push_back(&task);
  task.is_pending = true;
  offered_.notify_one();
}

bool NvdecEngines::take_back(Task& task) {
  const std::scoped_lock lock(mutex_);
  const auto place = std::ranges::find(queue_, &task);
  if (place != queue_.end() && place - queue_.begin() >= std::ssize(free_seats_)) {
    queue_.erase(place);
    task.is_pending = false;
  }
  return !task.is_pending;
}

// The tasks before it may be another pipeline's, which do not end when this one is cancelled.
void NvdecEngines::wait_for(Task& task, const CancelFlag* cancelled) {
  std::unique_lock lock(mutex_);
  while (task.is_pending) {
    if (cancelled != nullptr && *cancelled && std::erase(queue_, &task) > 0) {
      task.is_pending = false;
    } else {
      ended_.wait_for(lock, kCancelPollInterval);
    }
  }
}

void NvdecEngines::for_each_decoder(const std::function<void(NvdecDecoder&)>& visit) {
  const ContextScope scope(context_);
  for (Seat& seat : seats_) {
    const std::scoped_lock lock(seat.mutex);
    check_not_cancelled(stopping_);
    visit(*seat.decoder);
  }
}

void NvdecEngines::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (stopping_.exchange(true)) return;
    for (Task* task : queue_) task->is_pending = false;
    queue_.clear();
  }
  offered_.notify_all();
  ended_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  const ContextScope scope(context_);
  for (Seat& seat : seats_) {
    const std::scoped_lock lock(seat.mutex);
    seat.decoder.reset();
  }
}

void NvdecEngines::work() {
  const ContextScope scope(context_);
  std::unique_lock lock(mutex_);
  while (true) {
    offered_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    Task& task = *queue_.front();
    queue_.pop_front();
    Seat* seat = free_seats_.back();
    free_seats_.pop_back();
    lock.unlock();
    {
      const std::scoped_lock in_use(seat->mutex);
      task.run(*seat->decoder, seat->stream.get());
    }
    lock.lock();
    free_seats_.push_back(seat);
    task.is_pending = false;
    ended_.notify_all();
  }
}

}  // namespace feedline
