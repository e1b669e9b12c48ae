// The calls that a debug pipeline's body makes: those of every step, and how far this one has got.
#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "exec/eager/op.h"
#include "exec/inputs/feed.h"

namespace feedline {

// The first step's calls, which every later step must repeat.
class Body {
 public:
  // Whether a step has run to its end.
  bool known() const { return known_; }
  size_t size() const { return calls_.size(); }

  // Throws unless the step's call number `index` may be this one. True if it is the first there.
  bool is_new(size_t index, const Op& op) const;
  void add(std::shared_ptr<const Op> op);

  // A call's place among the random ones.
  const std::shared_ptr<const Op>& op(size_t index) const { return calls_[index].op; }
  int64_t ordinal(size_t index) const { return calls_[index].ordinal; }

  // Throws if a step has ended after fewer calls than an earlier one made.
  void check_end(size_t calls) const;
  void close() { known_ = true; }

 private:
  struct Call {
    std::shared_ptr<const Op> op;
    int64_t ordinal;
  };

  std::vector<Call> calls_;
  Ordinals ordinals_;
  bool known_ = false;
};

// A step whose body is running.
struct OpenStep {
  Step step;
  std::vector<Feed> feeds;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  size_t calls = 0;
  std::vector<std::optional<Error>> failures = {};  // By slot; empty before the first call.
  std::map<int64_t, Skipped> skipped = {};
  std::string mixed_by = {};
  bool met_outage = false;  // If the body gives up, the step begins again.
  std::vector<std::pair<std::weak_ptr<Buffer>, Port>> made = {};  // The outputs of its calls.

  // The call and the output that the batch is, unless its memory is the caller's.
  std::optional<Port> maker_of(const Batch& batch) const;
};

}  // namespace feedline
