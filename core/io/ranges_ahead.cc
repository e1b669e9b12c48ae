#include "io/ranges_ahead.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

#include "base/thread.h"
#include "io/abandoning.h"
#include "io/io_threads.h"

namespace feedline {
namespace {

using Lock = std::unique_lock<std::mutex>;

constexpr int64_t kRangeBytes = RangesAhead::kRangeBytes;

// A file's first range is a little shorter than the others, and can use the same buffers.
std::shared_ptr<char[]> memory_for(int64_t bytes) {
  return shared_buffer(bytes < kRangeBytes * 3 / 4 ? bytes : kRangeBytes);
}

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
      range.memory = memory_for(range.end - range.begin);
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
