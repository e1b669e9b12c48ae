#include "exec/upcoming_samples.h"

#include <algorithm>

#include "exec/executor.h"

namespace feedline {
namespace {

bool is_same_step(const Step& a, const Step& b) {
  return a.position == b.position && a.seeds.shuffle == b.seeds.shuffle &&
         a.seeds.draws == b.seeds.draws && a.order == b.order;
}

// A step counts even if this rank has nothing in it.
int64_t weight_of(const Step& step) { return std::max<int64_t>(std::ssize(step.samples), 1); }

}  // namespace

UpcomingSamples::UpcomingSamples(const Executor& executor) {
  for (size_t i = 0; i < executor.plan().nodes.size(); ++i) {
    const Reader* reader = executor.reader(i).get();
    if (reader == nullptr) continue;
    const PlannedNode& planned = executor.plan().nodes[i];
    try {
      const int64_t ahead = std::min(reader->source().samples_ahead(), reader->source().size());
      if (ahead > 0) listeners_.push_back({reader, planned.node.ordinal});
      wanted_ = std::max(wanted_, ahead);
    } catch (const Error& error) {
      throw error.within(reader->label());
    }
  }
}

void UpcomingSamples::note_begun(const Step& step, const Schedule& after) noexcept {
  if (listeners_.empty()) return;
  try {
    if (beyond_ && !announced_.empty() && is_same_step(announced_.front(), step)) {
      announced_samples_ -= weight_of(step);
      announced_.pop_front();
      if (announced_.empty()) beyond_ = after;  // It may have the indices of another epoch by now.
    } else {
      announced_.clear();
      announced_samples_ = 0;
      beyond_ = after;
      announce(step, true);
    }
    while (announced_samples_ < wanted_ && !beyond_->lacks_indices()) {
      const Step& next = announced_.emplace_back(beyond_->next(std::nullopt));
      announced_samples_ += weight_of(next);
      announce(next, false);
    }
  } catch (const std::exception&) {
    beyond_.reset();
  }
}

void UpcomingSamples::announce(const Step& step, bool starts_over) const {
  for (const auto& [reader, ordinal] : listeners_) {
    reader->source().expect(reader->indices_of(step, ordinal), starts_over);
  }
}

}  // namespace feedline
