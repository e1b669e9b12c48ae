// Reading a debug pipeline's next samples while its body works on the present ones.
#pragma once

#include <optional>
#include <thread>

#include "exec/eager/op.h"
#include "exec/resources.h"

namespace feedline {

// It only saves time: whatever goes wrong here happens again when the body reads for itself.
class ReadAhead {
 public:
  ReadAhead() = default;
  ~ReadAhead() { join(); }
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  // `op` is a reader on the CPU. The resources outlive this object.
  void start(std::shared_ptr<const Op> op, Step step, Resources& resources);

  // Empty unless that very step was read, with no bad sample.
  std::optional<NodeResult> take(const Step& step);

 private:
  void join();

  Step step_;
  std::optional<NodeResult> result_;
  std::atomic<bool> reading_ = false;
  std::thread thread_;
};

}  // namespace feedline
