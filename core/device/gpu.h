// What the library owns on one GPU: private memory pools, streams and spare events.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device/cuda.h"
#include "device/pool.h"

namespace feedline {

// A non-blocking stream of the highest priority, which keeps it off the hardware queues that the
// caller's ordinary streams share.
class Stream {
 public:
  explicit Stream(CUctx_st* context);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  cudaStream_t get() const { return stream_; }

 private:
  CUctx_st* context_;
  cudaStream_t stream_ = nullptr;
};

// Shared by every pipeline, batch and event on the device. With the last of them it goes, and
// its memory returns to the system.
class Gpu {
 public:
  // -1 is the calling thread's current device.
  static std::shared_ptr<Gpu> open(int id);

  explicit Gpu(int id);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  int id() const { return id_; }
  std::string name() const;
  CUctx_st* context() const { return context_; }

  // Every CUDA call is made inside one of these.
  [[nodiscard]] ContextScope scope() const { return ContextScope(context_); }

  // Pinned or device memory. The first call creates the pools and loads all kernels, whose first
  // launch would otherwise wait for the whole device.
  Pool& pool(MemoryKind kind);

  // For a message: how much of the card's memory is free.
  std::string describe_free_memory() const;

  // For copies that the host waits for. Nothing on it may wait for another stream.
  cudaStream_t blocking_copy_stream();

  cudaEvent_t take_event();
  void give_event(cudaEvent_t event);

  // Waits for the work on all of the device's streams without breaking a graph capture. It stalls
  // other threads' CUDA calls meanwhile. False if there was no memory to do it with.
  bool fence() const;

 private:
  struct Pools;
  Pools& pools();

  int id_;
  CUctx_st* context_;
  std::once_flag pools_made_;
  std::unique_ptr<Pools> pools_;
  std::mutex events_mutex_;
  std::vector<cudaEvent_t> spare_events_;
};

// Adds a kernel to those that are loaded in advance. `launch` does it for every kernel.
bool register_kernel(const void* kernel) noexcept;

}  // namespace feedline
