// Timing work on a stream.
#pragma once

#include <memory>
#include <optional>

#include "device/gpu.h"

namespace feedline {

// Times what is queued on a stream between its construction and `stop`. A failure only leaves it
// without a result.
class StreamTimer {
 public:
  StreamTimer(std::shared_ptr<Gpu> gpu, cudaStream_t stream);
  ~StreamTimer();
  StreamTimer(const StreamTimer&) = delete;
  StreamTimer& operator=(const StreamTimer&) = delete;

  void stop();

  // Empty until that work has run.
  std::optional<double> seconds() const;

 private:
  void record(cudaEvent_t& event);

  std::shared_ptr<Gpu> gpu_;
  cudaStream_t stream_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

}  // namespace feedline
