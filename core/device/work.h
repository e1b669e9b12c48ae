// A stretch of work on one stream, and the memory that it uses.
#pragma once

#include <atomic>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "device/buffer.h"
#include "device/upload.h"

namespace feedline {

// Sample bytes copied, by route.
struct Traffic {
  std::atomic<int64_t> host_to_host = 0;
  std::atomic<int64_t> host_to_device = 0;
  std::atomic<int64_t> device_to_host = 0;
  std::atomic<int64_t> device_to_device = 0;

  void count(MemoryKind from, MemoryKind to, int64_t bytes);
};

// Whatever it allocates or holds stays valid until everything queued on the stream before `finish`
// (or its destruction, after an exception too) has run. It lives on the stack of the thread that
// makes the CUDA calls, and keeps that thread in the GPU's context.
class Work {
 public:
  // With no GPU it serves host-only work. `traffic` and `cancelled` may be null.
  Work(std::shared_ptr<Gpu> gpu, cudaStream_t stream, Traffic* traffic = nullptr,
       const CancelFlag* cancelled = nullptr);
  ~Work();
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  // A shorter stretch on the same stream, for memory that can go back early.
  Work nested() const { return {gpu_, stream_, traffic_, cancelled_}; }

  const std::shared_ptr<Gpu>& gpu() const { return gpu_; }
  cudaStream_t stream() const { return stream_; }
  Traffic* traffic() const { return traffic_; }
  const CancelFlag* cancelled() const { return cancelled_; }

  BufferPtr allocate(MemoryKind kind, size_t size);
  void hold(BufferPtr buffer);

  // Ends the life of all the memory that nothing but this work holds. Host memory goes back now.
  // Device memory serves the work's next allocations, whose users come later on the same stream.
  void recycle();

  // Uninitialized, aligned to 256 bytes.
  template <class T>
  T* scratch(size_t count, MemoryKind kind = MemoryKind::kDevice) {
    static_assert(std::is_trivially_copyable_v<T>);
    return reinterpret_cast<T*>(allocate(kind, count * sizeof(T))->data());
  }

  // A device copy of the items, such as the per-sample descriptors of a kernel.
  template <class T>
  T* upload(const std::vector<T>& items) {
    T* staged = scratch<T>(items.size(), MemoryKind::kPinned);
    if (!items.empty()) std::memcpy(staged, items.data(), items.size() * sizeof(T));
    return upload_pinned(staged, items.size());
  }

  // The same for items that are in this work's pinned scratch.
  template <class T>
  T* upload_pinned(const T* items, size_t count) {
    T* device = scratch<T>(count);
    upload_on_stream(device, items, count * sizeof(T), stream_);
    return device;
  }

  // Queues a copy between device and pinned memory, or within the device.
  void copy(void* to, const void* from, size_t size) const;

  // Zeroes the start of a new buffer: host memory at once, and device memory on the stream.
  void clear(const Buffer& buffer, size_t size) const;

  // Makes the work that is queued later wait for the event.
  void queue_after(const Event& event) const { event.order(*gpu_, stream_); }

  // Blocks the host, until the event or until all that is queued has run.
  void wait_for(const Event& event) const { event.wait(cancelled_); }
  void wait();

  // Marks the end of the work queued so far and lets go of its memory. Null without a GPU.
  EventPtr finish();

 private:
  struct Allocation {
    BufferPtr buffer;
    size_t size;
    bool spare = false;
  };

  std::shared_ptr<Gpu> gpu_;
  cudaStream_t stream_;
  Traffic* traffic_;
  const CancelFlag* cancelled_;
  std::optional<ContextScope> scope_;
  std::vector<Allocation> on_device_;
  std::vector<BufferPtr> held_;  // All else.
};

}  // namespace feedline
