#include "device/stream_timer.h"

namespace feedline {

StreamTimer::StreamTimer(std::shared_ptr<Gpu> gpu, cudaStream_t stream)
    : gpu_(std::move(gpu)), stream_(stream) {
  record(start_);
}

StreamTimer::~StreamTimer() {
  const auto in_context = gpu_->scope();
  if (start_ != nullptr) cudaEventDestroy(start_);
  if (stop_ != nullptr) cudaEventDestroy(stop_);
}

void StreamTimer::record(cudaEvent_t& event) {
  const auto in_context = gpu_->scope();
  if (cudaEventCreate(&event) == cudaSuccess) cudaEventRecord(event, stream_);
}

void StreamTimer::stop() { record(stop_); }

std::optional<double> StreamTimer::seconds() const {
  const auto in_context = gpu_->scope();
  float milliseconds = 0;
  if (stop_ == nullptr || cudaEventQuery(stop_) != cudaSuccess ||
      cudaEventElapsedTime(&milliseconds, start_, stop_) != cudaSuccess) {
    return std::nullopt;
  }
  return milliseconds * 1e-3;
}

}  // namespace feedline
