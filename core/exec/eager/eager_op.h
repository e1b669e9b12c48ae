// Calling one operator now, on the caller's thread.
#pragma once

#include <mutex>
#include <optional>

#include "device/caller_stream.h"
#include "exec/eager/op.h"

namespace feedline {

// The members are those of fdl_op_context.
struct CallContext {
  CallerStream stream = std::nullopt;
  int device_id = -1;
  int num_threads = 0;
  int64_t seed = 0;
  int64_t ordinal = 0;
  int64_t epoch = 0;
  std::optional<int64_t> step = std::nullopt;  // Without one, the next.
  int64_t batch_size = 0;
  int64_t max_pixels = 0;
};

// An operator, and where its next call without a step goes on from.
class EagerOp {
 public:
  explicit EagerOp(std::shared_ptr<const Op> op) : op_(std::move(op)) {}

  const std::shared_ptr<const Op>& op() const { return op_; }
  std::vector<Batch> run(std::span<const Batch> inputs, const CallContext& context);

 private:
  Step choose_step(std::span<const Batch> inputs, const CallContext& context);

  std::shared_ptr<const Op> op_;
  std::mutex mutex_;
  Position next_;
};

}  // namespace feedline
