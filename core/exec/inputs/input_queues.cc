#include "exec/inputs/input_queues.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace feedline {

void InputQueues::declare(const ExternalInput& input) {
  queues_[find(input.name)].input = std::make_shared<ExternalInput>(input);
}

void InputQueues::close_declarations() {
  open_ = false;
  for (const Queue& queue : queues_) find(queue.name);
}

size_t InputQueues::find(std::string_view name) {
  const auto it = std::ranges::find(queues_, name, &Queue::name);
  if (it != queues_.end() && (it->input || open_)) return it - queues_.begin();
  if (open_) {
    queues_.push_back({.name = std::string(name), .ended = all_ended_});
    return queues_.size() - 1;
  }
  std::vector<std::string> names;
  for (const Queue& queue : queues_) {
    if (queue.input) names.push_back(queue.name);
  }
  fail(Status::kInvalidArgument, "unknown input '", name, "'", suggestion(name, names),
       "; the pipeline's outputs depend on ",
       names.empty() ? "no external input" : "the inputs " + join(names));
}

void InputQueues::push(size_t input, std::span<Feed> steps) {
  constexpr size_t kDeepestQueue = 1 << 16;
  Queue& queue = queues_[input];
  steps[0].by_hand = !std::exchange(queue.asked, false);
  const bool is_split = steps[0].input->splitter != nullptr;
  if (is_split) queue.steps_of_feeds.push_front(std::ssize(steps));
  size_t added = 0;
  try {
    for (; added < steps.size(); ++added) queue.feeds.push_back(std::move(steps[added]));
  } catch (...) {
    undo_push(input, added);
    throw;
  }
  if (queue.steps_of_feeds.size() > kDeepestQueue) queue.steps_of_feeds.pop_back();
}

void InputQueues::undo_push(size_t input, size_t num_steps) {
  Queue& queue = queues_[input];
  for (size_t i = 0; i < num_steps; ++i) queue.feeds.pop_back();
  if (!queue.steps_of_feeds.empty()) queue.steps_of_feeds.pop_front();
}

bool InputQueues::is_marked(size_t place) const {
  return std::ranges::any_of(queues_, [&](const Queue& queue) {
    if (place >= queue.feeds.size()) return false;
    return queue.feeds[place].marks.tag != 0 || queue.feeds[place].marks.ticket != 0;
  });
}

void InputQueues::skip_held(size_t input, Schedule& schedule) const {
  const Queue& queue = queues_[input];
  for (const Feed& feed : queue.feeds) schedule.skip(Schedule::Fed{feed.batch.size(), feed.last});
  for (int64_t i = 0; i < queue.reserved; ++i) schedule.skip(std::nullopt);
}

void InputQueues::end_all() {
  require(open_ || !queues_.empty(), "the pipeline has no external input to end");
  all_ended_ = true;
  for (Queue& queue : queues_) queue.ended = true;
}

bool InputQueues::any_reserved() const {
  return std::ranges::any_of(queues_, [](const Queue& queue) { return queue.reserved > 0; });
}

int64_t InputQueues::held(size_t input) const {
  return std::ssize(queues_[input].feeds) + queues_[input].reserved;
}

int64_t InputQueues::undelivered(size_t input, int64_t steps) const {
  const Queue& queue = queues_[input];
  if (queue.steps_of_feeds.empty()) return held(input) + steps;
  int64_t count = queue.reserved;
  steps += queued(input);
  for (const int64_t of_feed : queue.steps_of_feeds) {
    if (steps <= 0) break;
    steps -= of_feed;
    ++count;
  }
  return count;
}

bool InputQueues::has_ticket(int64_t ticket) const {
  const auto has_it = [&](const Feed& feed) { return feed.marks.ticket == ticket; };
  return std::ranges::any_of(
      queues_, [&](const Queue& queue) { return std::ranges::any_of(queue.feeds, has_it); });
}

size_t InputQueues::complete() const {
  size_t count = SIZE_MAX;
  for (const Queue& queue : queues_) {
    if (queue.input) count = std::min(count, queue.feeds.size());
  }
  return count;
}

void InputQueues::Queue::keep_if_repeated(Feed& feed) {
  if (!input || !input->repeats_last) return;
  latest = feed.batch;
  feed.in_place = true;
}

void InputQueues::repeat_missing_feeds() {
  const auto lacks_feed = [](const Queue& queue) { return queue.input && queue.feeds.empty(); };
  // Ending all inputs at once must not lose the feeds that were counting on a repeat.
  const auto has_feed = [](const Queue& queue) { return queue.input && !queue.feeds.empty(); };
  const bool is_draining = all_ended_ && std::ranges::any_of(queues_, has_feed);
  for (const Queue& queue : queues_) {
    if (lacks_feed(queue) && !(is_draining ? queue.latest.has_value() : queue.can_repeat())) return;
  }
  for (Queue& queue : queues_) {
    if (!lacks_feed(queue) || !queue.latest) continue;
    queue.feeds.push_back({.input = queue.input,
                           .batch = *queue.latest,
                           .in_place = true,
                           .last = false,
                           .by_hand = false});
  }
}

void InputQueues::check_not_drained() const {
  for (size_t i = 0; i < queues_.size(); ++i) {
    if (ended(i) && held(i) == 0) fail(Status::kEnd, "input '", queues_[i].name, "' has ended");
  }
}

void InputQueues::refuse_to_wait() const {
  check_not_drained();
  for (const Queue& queue : queues_) {
    if (!queue.input || queue.input->blocking || queue.can_repeat()) continue;
    if (queue.feeds.empty() && !queue.ended) {
      fail(Status::kNoData, "input '", queue.name, "' has not been fed");
    }
  }
}

std::optional<Schedule::Fed> InputQueues::next_fed() const {
  std::optional<Schedule::Fed> fed;
  for (const Queue& queue : queues_) {
    if (!queue.input) continue;
    const Feed& feed = queue.feeds.front();
    fed = {fed ? fed->size : feed.batch.size(), feed.last || (fed && fed->last)};
  }
  return fed;
}

int64_t InputQueues::next_bytes() const {
  int64_t bytes = 0;
  for (const Queue& queue : queues_) bytes += queue.feeds.front().batch.total_bytes();
  return bytes;
}

bool InputQueues::next_is_unready() const {
  return std::ranges::any_of(queues_, [](const Queue& queue) {
    const EventPtr& ready = queue.feeds.front().batch.ready;
    return ready && !ready->seen_done();
  });
}

std::vector<Feed> InputQueues::pop() {
  std::vector<Feed> feeds;
  feeds.reserve(queues_.size());
  for (Queue& queue : queues_) {
    if (queue.input) queue.keep_if_repeated(queue.feeds.front());
  }
  for (Queue& queue : queues_) {
    if (!queue.input) continue;
    feeds.push_back(std::move(queue.feeds.front()));
    queue.feeds.pop_front();
  }
  return feeds;
}

void InputQueues::pop_undeclared() {
  for (Queue& queue : queues_) {
    if (!queue.input && !queue.feeds.empty()) queue.feeds.pop_front();
  }
}

void InputQueues::put_back(std::span<const Feed> feeds) {
  for (const Feed& feed : feeds) queues_[find(feed.input->name)].feeds.push_front(feed);
}

std::vector<Feed> InputQueues::pop_all() {
  std::vector<Feed> feeds;
  for (Queue& queue : queues_) {
    if (!queue.feeds.empty()) queue.keep_if_repeated(queue.feeds.back());
    std::ranges::move(queue.feeds, std::back_inserter(feeds));
    queue.feeds.clear();
  }
  return feeds;
}

}  // namespace feedline
