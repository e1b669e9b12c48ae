// Back-pressure from a consumer that releases outputs long before its kernels have read them.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "data/batch.h"
#include "op/schema.h"

namespace feedline {

// Such memory cannot be reused yet, and a host thread can run a thousand launches ahead of its
// stream. So a pipeline starts no step while too many released outputs are still in use.
class ConsumerLag {
 public:
  ConsumerLag();

  void watch(std::span<const Batch> outputs) const;

  // It only falls as Reclaimer::collect sees work finish.
  bool too_large() const;

 private:
  // For each output, its batches that are released but still in use.
  using Counts = std::array<std::atomic<int>, kMostOutputs>;
  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
  mutable std::atomic<size_t> outputs_ = 0;  // How many of the counts are in use.
};

}  // namespace feedline
