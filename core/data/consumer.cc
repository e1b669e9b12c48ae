#include "data/consumer.h"

#include <algorithm>

#include "base/error.h"
#include "data/copy.h"
#include "data/wrap.h"
#include "device/reclaimer.h"

namespace feedline {
namespace {

// Not the thread's id, which a later thread may get again.
uint64_t owner_of(cudaStream_t stream) {
  static std::atomic<uint64_t> threads{0};
  thread_local const uint64_t serial = ++threads;
  return stream == cudaStreamPerThread ? serial : 0;
}

// The GPU that takes part in a copy, if any does.
std::shared_ptr<Gpu> gpu_for(const Batch& batch, const PointerInfo& to, CallerStream stream) {
  const std::shared_ptr<Gpu>& own = batch.buffer()->gpu();
  if (batch.device() == Device::kGpu) {
    require(to.kind != MemoryKind::kDevice || to.gpu == own->id(), "the destination is on GPU ",
            to.gpu, ", but the batch is on GPU ", own->id());
    return own;
  }
  if (to.kind == MemoryKind::kDevice) return Gpu::open(to.gpu);
  if (to.kind == MemoryKind::kPageable && !own) return nullptr;
  const int likely = own ? own->id() : to.gpu;
  return stream ? gpu_of_stream(*stream, likely) : Gpu::open(likely);
}

}  // namespace

std::shared_ptr<Gpu> wait_until_ready(const Batch& batch, CallerStream stream) {
  std::shared_ptr<Gpu> gpu = batch.buffer()->gpu();
  if (!stream || !gpu) {
    if (batch.ready) batch.ready->wait();
    return nullptr;
  }
  if (batch.kind() == MemoryKind::kPinned) {
    gpu = gpu_of_stream(*stream, gpu->id());
  } else {
    check_usable(*stream, *gpu);
  }
  if (batch.ready) batch.ready->order(*gpu, *stream);
  return gpu;
}

EventPtr ready_event(const Batch& batch) {
  if (batch.ready || batch.device() == Device::kCpu) return batch.ready;
  const std::shared_ptr<Gpu>& gpu = batch.buffer()->gpu();
  return std::make_shared<Event>(gpu, gpu->blocking_copy_stream());
}

void copy_out(const Batch& batch, std::byte* to, int64_t size, Device declared, CallerStream stream,
              bool sync) {
  require(size >= batch.total_bytes(), "the destination has ", size, " bytes, but the batch needs ",
          batch.total_bytes());
  if (batch.total_bytes() == 0) return;
  require(to != nullptr, "the destination is null");
  const PointerInfo target = locate(to, declared);
  const std::shared_ptr<Gpu> gpu = gpu_for(batch, target, stream);
  if (!gpu) return pack_on_host(batch, to, nullptr);
  if (gpu != batch.buffer()->gpu() || batch.buffer()->is_foreign())
    Reclaimer::instance().linger(gpu);

  if (stream) {
    check_usable(*stream, *gpu);
  } else {
    wait_until_ready(batch, std::nullopt);
  }
  Work work(gpu, stream ? *stream : gpu->blocking_copy_stream());
  // The host makes a copy from pinned to pageable memory, which the stream alone would not order.
  if (batch.kind() == MemoryKind::kPinned && target.kind == MemoryKind::kPageable) work.wait();
  pack(batch, to, target.kind, work);
  const EventPtr done = work.finish();
  if (sync || !stream) done->wait();
}

Batch copy_to_host(const Batch& batch) {
  Batch host = allocate_like(batch, MemoryKind::kPageable, nullptr);
  copy_out(batch, host.packed_data(), host.total_bytes(), Device::kCpu, std::nullopt, true);
  return host;
}

void Consumer::use_on(const std::shared_ptr<Gpu>& gpu, cudaStream_t stream, bool outlives) {
  if (!outlives && stream != cudaStreamLegacy && stream != cudaStreamPerThread) {
    return buffer_->quarantine(gpu);
  }
  const Use use = {gpu, stream, owner_of(stream)};
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(uses_, use) == uses_.end()) uses_.push_back(use);
}

void Consumer::finish() noexcept {
  const std::scoped_lock lock(mutex_);
  for (const Use& use : uses_) {
    try {
      // An event recorded on a capturing stream would become part of the caller's graph.
      if (use.thread != owner_of(use.stream) || is_capturing(use.stream, *use.gpu)) {
        buffer_->quarantine(use.gpu);
      } else {
        buffer_->keep_until(std::make_shared<Event>(use.gpu, use.stream));
      }
    } catch (...) {
      buffer_->quarantine(use.gpu);
    }
  }
  uses_.clear();
}

}  // namespace feedline
