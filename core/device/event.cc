#include "device/event.h"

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
    const auto stop_spinning = std::chrono::steady_clock::now() + 50us;
    while (!done()) {
      check_not_cancelled(*cancelled);
      if (std::chrono::steady_clock::now() > stop_spinning) std::this_thread::sleep_for(20us);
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
