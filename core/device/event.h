// A point in a stream's work.
#pragma once

#include <atomic>
#include <memory>

#include "base/cancel.h"
#include "device/gpu.h"

namespace feedline {

// Recorded once, when made, so it means the same to everyone who shares it.
class Event {
 public:
  Event(std::shared_ptr<Gpu> gpu, cudaStream_t stream);
  ~Event() { gpu_->give_event(event_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  cudaEvent_t get() const { return event_; }

  // Also true once the context is lost, as nothing can be running then.
  bool done() const noexcept;

  // What `done` or a wait last found, without asking CUDA.
  bool seen_done() const { return done_; }

  // Blocks the host. With a flag it sleeps between looks, leaving the core to other work.
  void wait(const CancelFlag* cancelled = nullptr) const;

  // Makes later work on a stream of that GPU wait, without blocking the host.
  void order(const Gpu& gpu, cudaStream_t stream) const;

 private:
  std::shared_ptr<Gpu> gpu_;
  cudaEvent_t event_;
  mutable std::atomic<bool> done_ = false;
  mutable std::atomic<cudaError_t> failure_ = cudaSuccess;
};

using EventPtr = std::shared_ptr<const Event>;

}  // namespace feedline
