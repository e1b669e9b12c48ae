// Reading a debug pipeline's next samples while its body works on the present ones.
#pragma once

#include <future>
#include <optional>

#include "exec/executor.h"
#include "exec/op.h"

namespace feedline {

// It only saves time: whatever goes wrong here happens again when the body reads for itself.
class ReadAhead {
 public:
  // `op` is a reader on the CPU. The executor outlives this object.
  void start(std::shared_ptr<const Op> op, Step step, Executor& executor);

  // Empty unless that very step was read, with no bad sample.
  std::optional<NodeResult> take(const Step& step);

 private:
  Step step_;
  std::future<std::optional<NodeResult>> read_;
};

}  // namespace feedline
