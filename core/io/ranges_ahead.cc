#include "io/ranges_ahead.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <new>
#include <utility>

#include "base/process.h"
#include "base/thread.h"
#include "io/abandoning.h"
#include "io/io_threads.h"

namespace feedline {
namespace {

using Lock = std::unique_lock<std::mutex>;

constexpr int64_t kRangeBytes = RangesAhead::kRangeBytes;

struct Unmap {
  void operator()(char* bytes) const { munmap(bytes, kRangeBytes); }
};
using Memory = std::unique_ptr<char, Unmap>;

// Not from malloc, whose heaps for so many threads would keep a gigabyte after it was freed.
Memory map_range() {
  void* bytes =
      mmap(nullptr, kRangeBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) throw std::bad_alloc();
  return Memory(static_cast<char*>(bytes));
}

// The page faults of fresh memory cost more than filling it. So as long as some range is in use,
// the memory of the others is kept for the next ones.
class SpareMemory {
 public:
  std::shared_ptr<char[]> take(int64_t bytes) {
    if (bytes < kRangeBytes * 3 / 4) return std::make_unique_for_overwrite<char[]>(bytes);
    Lock lock(mutex_);
    Memory memory = count_ > 0 ? std::move(spare_[--count_]) : map_range();
    ++in_use_;
    lock.unlock();
    return {memory.release(), [this](char* used) { give_back(Memory(used)); }};
  }

 private:
  void give_back(Memory memory) {
    if (this != per_process_if_made<SpareMemory>()) return;  // It is from before a fork.
    const Lock lock(mutex_);
    if (count_ < spare_.size()) spare_[count_++] = std::move(memory);
    if (--in_use_ > 0) return;
    while (count_ > 0) spare_[--count_].reset();
  }

  std::mutex mutex_;
  int64_t in_use_ = 0;
  std::array<Memory, 512> spare_;
  size_t count_ = 0;
};

}  // namespace

struct RangesAhead::Range {
  enum class Stage : uint8_t { kWaiting, kFetching, kEnded };

  int64_t begin;
  int64_t end;
  Stage stage = Stage::kWaiting;
  std::shared_ptr<char[]> memory = {};
  std::exception_ptr failure = {};
};

struct RangesAhead::State {
  explicit State(std::shared_ptr<const File> file) : file(std::move(file)) {}

  void work() {
    const Abandonable scope(abandoned);
    Lock lock(mutex);
    while (!abandoned) {
      const auto next = std::ranges::find(ranges, Range::Stage::kWaiting, &Range::stage);
      if (next == ranges.end()) {
        has_work.wait(lock);
        continue;
      }
      // NOLINTNEXTLINE(*-unnecessary-copy-initialization): it may leave the queue meanwhile.
      const std::shared_ptr<Range> range = *next;
      range->stage = Range::Stage::kFetching;
      lock.unlock();
      fetch(*range);
      lock.lock();
      range->stage = Range::Stage::kEnded;
      range_ended.notify_one();
    }
  }

  void fetch(Range& range) const {
    try {
      range.memory = per_process<SpareMemory>().take(range.end - range.begin);
      file->read(range.begin, range.memory.get(), range.end - range.begin);
    } catch (...) {
      range.failure = std::current_exception();
    }
  }

  const std::shared_ptr<const File> file;
  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable range_ended;
  std::deque<std::shared_ptr<Range>> ranges;  // Each begins where the one before ends.
  CancelFlag abandoned = false;
};

RangesAhead::RangesAhead(std::shared_ptr<const File> file, int64_t size, int requests)
    : state_(std::make_shared<State>(std::move(file))), size_(size), requests_(requests) {}

RangesAhead::~RangesAhead() {
  const Lock lock(state_->mutex);
  state_->abandoned = true;
  state_->ranges.clear();
  state_->has_work.notify_all();
}

SharedBytes RangesAhead::take(int64_t offset) {
  auto& ranges = state_->ranges;
  Lock lock(state_->mutex);
  while (!ranges.empty() && ranges.front()->end <= offset) ranges.pop_front();
  if (ranges.empty() || ranges.front()->begin > offset) {
    ranges.clear();
    end_ = offset;
  }
  ask_for_more();

  const std::shared_ptr<Range> range = ranges.front();
  const auto has_ended = [&] { return range->stage == Range::Stage::kEnded; };
  // A failure from before anyone waited may be of an outage that is over.
  if (has_ended() && range->failure) {
    *range = {range->begin, range->end};
    state_->has_work.notify_one();
  }
  while (!state_->range_ended.wait_for(lock, kCancelPollInterval, has_ended)) check_not_abandoned();
  if (range->failure) std::rethrow_exception(range->failure);
  ranges.pop_front();
  ask_for_more();
  const std::string_view bytes(range->memory.get(), range->end - range->begin);
  return {range->memory, bytes.substr(offset - range->begin)};
}

void RangesAhead::ask_for_more() {
  auto& ranges = state_->ranges;
  while (std::ssize(ranges) < requests_ && end_ < size_) {
    const int64_t end = end_ + std::min(kRangeBytes - end_ % kRangeBytes, size_ - end_);
    ranges.push_back(std::make_shared<Range>(Range{end_, end}));
    end_ = end;
    state_->has_work.notify_one();
  }
  for (; threads_ < std::ssize(ranges); ++threads_) {
    start_thread([state = state_] { state->work(); }).detach();
  }
}

}  // namespace feedline
