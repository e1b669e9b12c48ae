#include "exec/input_queues.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace feedline {

InputQueues::InputQueues(std::span<const ExternalInput> inputs)
    : inputs_(inputs), queues_(inputs.size()) {}

size_t InputQueues::find(std::string_view name) const {
  const auto it = std::ranges::find(inputs_, name, &ExternalInput::name);
  if (it != inputs_.end()) return it - inputs_.begin();
  std::vector<std::string> names;
  for (const ExternalInput& input : inputs_) names.push_back(input.name);
  fail(Status::kInvalidArgument, "unknown input '", name, "'", suggestion(name, names),
       "; the pipeline's outputs depend on ",
       names.empty() ? "no external input" : "the inputs " + join(names));
}

void InputQueues::settle(size_t input, std::optional<Feed> feed) {
  --queues_[input].reserved;
  if (feed) queues_[input].feeds.push_back(std::move(*feed));
}

bool InputQueues::any_reserved() const {
  return std::ranges::any_of(queues_, [](const Queue& queue) { return queue.reserved > 0; });
}

int64_t InputQueues::held(size_t input) const {
  return std::ssize(queues_[input].feeds) + queues_[input].reserved;
}

size_t InputQueues::complete() const {
  size_t count = SIZE_MAX;
  for (const Queue& queue : queues_) count = std::min(count, queue.feeds.size());
  return count;
}

void InputQueues::check_not_drained() const {
  for (size_t i = 0; i < queues_.size(); ++i) {
    if (ended(i) && held(i) == 0) fail(Status::kEnd, "input '", inputs_[i].name, "' has ended");
  }
}

void InputQueues::refuse_to_wait() const {
  check_not_drained();
  for (size_t i = 0; i < queues_.size(); ++i) {
    if (queues_[i].feeds.empty() && !ended(i) && !inputs_[i].blocking) {
      fail(Status::kNoData, "input '", inputs_[i].name, "' has not been fed");
    }
  }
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
  for (Queue& queue : queues_) {
    feeds.push_back(std::move(queue.feeds.front()));
    queue.feeds.pop_front();
  }
  return feeds;
}

std::vector<Feed> InputQueues::pop_all() {
  std::vector<Feed> feeds;
  for (Queue& queue : queues_) {
    std::ranges::move(queue.feeds, std::back_inserter(feeds));
    queue.feeds.clear();
  }
  return feeds;
}

}  // namespace feedline
