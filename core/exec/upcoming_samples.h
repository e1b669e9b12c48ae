// Telling the readers of remote storage which samples the coming steps will need.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "dataset/schedule.h"

namespace feedline {

class Executor;
class Reader;

// The caller keeps threads apart.
class UpcomingSamples {
 public:
  explicit UpcomingSamples(const Executor& executor);

  // Call it for each step that is begun, with the schedule of the steps after it. If memory runs
  // out, the readers only learn of fewer samples.
  void note_begun(const Step& step, const Schedule& after) noexcept;

 private:
  struct Listener {
    const Reader* reader;
    int64_t ordinal;
  };

  void announce(const Step& step, bool starts_over) const;

  std::vector<Listener> listeners_;
  int64_t wanted_ = 0;  // How many samples ahead.
  std::deque<Step> announced_;
  int64_t announced_samples_ = 0;
  std::optional<Schedule> beyond_;  // Of the steps after those.
};

}  // namespace feedline
