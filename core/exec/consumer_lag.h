// Back-pressure from a consumer that releases outputs long before its kernels have read them.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "data/batch.h"

namespace feedline {

// Such memory cannot be reused yet, and a host thread can run a thousand launches ahead of its
// stream. So a pipeline starts no iteration while too many released outputs are still in use.
class ConsumerLag {
 public:
  explicit ConsumerLag(size_t outputs);

  void watch(std::span<const Batch> outputs) const;

  // It only falls as Reclaimer::collect sees work finish.
  bool too_large() const;

 private:
  // For each output, its batches that are released but still in use.
  std::shared_ptr<std::vector<std::atomic<int>>> counts_;
};

}  // namespace feedline
