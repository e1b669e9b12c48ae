#include "exec/consumer_lag.h"

#include <algorithm>

#include "device/reclaimer.h"

namespace feedline {
namespace {

constexpr int kMostStepsBehind = 4;

}  // namespace

ConsumerLag::ConsumerLag() {
  Reclaimer::instance();  // Lanes ask `too_large` where they could report no failure.
}

void ConsumerLag::watch(std::span<const Batch> outputs) const {
  const size_t count = outputs_ = std::min(outputs.size(), counts_->size());
  for (size_t i = 0; i < count; ++i) {
    if (outputs[i].device() != Device::kGpu) continue;
    outputs[i].buffer()->hold_while_busy([counts = counts_, i] {
      ++(*counts)[i];
      return std::shared_ptr<void>(counts.get(), [counts, i](void*) { --(*counts)[i]; });
    });
  }
}

bool ConsumerLag::too_large() const {
  return Reclaimer::instance().congested() ||
         std::ranges::any_of(std::span(*counts_).first(outputs_),
                             [](const auto& count) { return count >= kMostStepsBehind; });
}

}  // namespace feedline
