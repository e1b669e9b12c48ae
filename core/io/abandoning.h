// Letting threads other than those of IoThreads end when nobody waits for their work any more.
#pragma once

#include <cstdint>
#include <functional>

#include "base/cancel.h"

namespace feedline {

// While it lives, `check_not_abandoned` on this thread throws once the flag is set.
class Abandonable {
 public:
  explicit Abandonable(const CancelFlag& abandoned);
  ~Abandonable();
  Abandonable(const Abandonable&) = delete;
  Abandonable& operator=(const Abandonable&) = delete;

 private:
  const CancelFlag* before_;
};

// The flag that `check_not_abandoned` looks at on this thread, or null.
const CancelFlag* abandon_flag();

// Within a task: calls `call` with 0 to count - 1, on up to so many threads, which are abandoned
// along with the task. It waits for them all, so `call` may hold references. It throws the first
// failure, after which no further call is begun.
void call_in_parallel(int64_t count, int threads, const std::function<void(int64_t)>& call);

}  // namespace feedline
