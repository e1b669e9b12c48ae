#include "device/event.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"

namespace feedline {

Event::Event(std::shared_ptr<Gpu> gpu, cudaStream_t stream)
    : gpu_(std::move(gpu)), event_(gpu_->take_event()) {
  const auto in_context = gpu_->scope();
  const cudaError_t result = cudaEventRecord(event_, stream);
  if (result != cudaSuccess) gpu_->give_event(event_);
  check(result, "record an event");
}

bool Event::done() const noexcept {
  if (done_) return true;
  const auto in_context = gpu_->scope();
  const cudaError_t result = cudaEventQuery(event_);
  if (result == cudaErrorNotReady) return false;
  failure_ = result;
  done_ = true;
  return true;
}

void Event::wait(const CancelFlag* cancelled) const {
  using namespace std::chrono_literals;
  if (cancelled != nullptr) {
    const auto start = std::chrono::steady_clock::now();
    while (!done()) {
      check_not_cancelled(*cancelled);
      // A long wait is looked at less often, as many lanes may be in one.
      const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - start;
      if (waited < 50us) continue;
      std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 128, 20us, 1ms));
    }
  } else if (!done_) {
    const auto in_context = gpu_->scope();
    failure_ = cudaEventSynchronize(event_);
    done_ = true;
  }
  check(failure_, "finish queued work");
}

void Event::order(const Gpu& gpu, cudaStream_t stream) const {
  if (done_ && failure_ == cudaSuccess) return;
  const auto in_context = gpu.scope();
  check(cudaStreamWaitEvent(stream, event_, 0), "make a stream wait for an event");
}

}  // namespace feedline
