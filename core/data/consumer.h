// Handing a batch to a caller's streams, and knowing when they have finished with it.
#pragma once

#include <mutex>
#include <vector>

#include "data/batch.h"
#include "device/caller_stream.h"

namespace feedline {

// Orders the stream after the data, or without one blocks the host. Returns the stream's GPU, or
// null if there is no stream or the memory is pageable.
std::shared_ptr<Gpu> wait_until_ready(const Batch& batch, CallerStream stream);

// The batch's event. A GPU batch that was ready from the start gets one too.
EventPtr ready_event(const Batch& batch);

// Packs the batch into the caller's memory, in the order of `stream`. Without a stream, with
// `sync`, or into pageable memory, it is done on return.
void copy_out(const Batch& batch, std::byte* to, int64_t size, Device declared, CallerStream stream,
              bool sync);

// A packed copy in pageable memory, which is done on return.
Batch copy_to_host(const Batch& batch);

// One holder of a buffer, with the streams that it may have queued work on.
class Consumer {
 public:
  explicit Consumer(BufferPtr buffer) : buffer_(std::move(buffer)) {}

  // The stream, which is one of that GPU, must exist until `finish` if `outlives` says so, as the
  // default streams do anyway. Otherwise it is never touched, and the memory comes back later.
  void use_on(const std::shared_ptr<Gpu>& gpu, cudaStream_t stream, bool outlives);

  // The memory is kept until the work now queued on those streams has run.
  void finish() noexcept;

 private:
  struct Use {
    std::shared_ptr<Gpu> gpu;
    cudaStream_t stream;
    uint64_t thread;  // Set for the per-thread stream, which only that thread can name.
    bool operator==(const Use&) const = default;
  };

  BufferPtr buffer_;
  std::mutex mutex_;
  std::vector<Use> uses_;
};

}  // namespace feedline
