// Reference-counted memory that outlives its last holder for as long as the GPU still uses it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>

#include "device/retired.h"

namespace feedline {

class Buffer;
using BufferPtr = std::shared_ptr<Buffer>;

class Buffer {
 public:
  // From our pools, aligned to 256 bytes and never null. Pageable memory needs no `gpu`.
  // When memory has run out it waits a while for some to come back, unless it is cancelled.
  static BufferPtr allocate(MemoryKind kind, size_t size, const std::shared_ptr<Gpu>& gpu,
                            const CancelFlag* cancelled = nullptr);

  // A caller's memory; dropping `owner` gives it back.
  static BufferPtr foreign(MemoryKind kind, size_t size, std::shared_ptr<Gpu> gpu,
                           std::shared_ptr<void> owner, bool in_pieces);

  Buffer(MemoryKind kind, std::byte* data, size_t size, std::shared_ptr<Gpu> gpu,
         std::shared_ptr<void> owner);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  MemoryKind kind() const { return kind_; }
  std::byte* data() const { return data_; }  // Null for a caller's memory.
  bool is_foreign() const { return data_ == nullptr; }

  // Whether it is several CUDA allocations. They may lie side by side, but one copy cannot span
  // two.
  bool in_pieces() const { return in_pieces_; }

  // Marks memory that later iterations read too. A consumer, who may write, gets a copy of it.
  void reserve_for_library() { reserved_ = true; }
  bool is_reserved() const { return reserved_; }

  // Null for pageable memory. Pinned memory belongs to no GPU, and any may use it: this is only the
  // one that it was allocated for or produced on.
  const std::shared_ptr<Gpu>& gpu() const { return gpu_; }

  // The memory is neither reused nor given back before the event.
  void keep_until(EventPtr event);

  // The same, for work on a stream of this GPU that we cannot record an event on.
  void quarantine(const std::shared_ptr<Gpu>& gpu);

  // `make_token` is called if the buffer is dropped, and its result is held until the GPU has
  // finished with the memory. Pipelines count tokens to see how far a consumer lags.
  void hold_while_busy(std::function<std::shared_ptr<void>()> make_token);

 private:
  MemoryKind kind_;
  std::byte* data_;
  bool in_pieces_ = false;
  bool reserved_ = false;
  std::shared_ptr<Gpu> gpu_;
  std::mutex mutex_;
  Retired fate_;
  std::function<std::shared_ptr<void>()> make_token_;
};

}  // namespace feedline
