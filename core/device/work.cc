#include "device/work.h"

#include <algorithm>

namespace feedline {

void Traffic::count(MemoryKind from, MemoryKind to, int64_t bytes) {
  const bool to_device = to == MemoryKind::kDevice;
  if (from == MemoryKind::kDevice) {
    (to_device ? device_to_device : device_to_host) += bytes;
  } else {
    (to_device ? host_to_device : host_to_host) += bytes;
  }
}

Work::Work(std::shared_ptr<Gpu> gpu, cudaStream_t stream, Traffic* traffic,
           const CancelFlag* cancelled)
    : gpu_(std::move(gpu)), stream_(stream), traffic_(traffic), cancelled_(cancelled) {
  if (gpu_) scope_.emplace(gpu_->context());
}

Work::~Work() {
  try {
    if (!held_.empty() || !on_device_.empty()) finish();
  } catch (...) {
    for (const BufferPtr& buffer : held_) buffer->quarantine(gpu_);
    for (const Allocation& allocation : on_device_) allocation.buffer->quarantine(gpu_);
  }
}

BufferPtr Work::allocate(MemoryKind kind, size_t size) {
  if (kind != MemoryKind::kDevice)
    return held_.emplace_back(Buffer::allocate(kind, size, gpu_, cancelled_));
  for (Allocation& allocation : on_device_) {
    if (!allocation.spare || size > allocation.size || size <= allocation.size / 2) continue;
    allocation.spare = false;
    return allocation.buffer;
  }
  return on_device_.emplace_back(Buffer::allocate(kind, size, gpu_, cancelled_), size).buffer;
}

void Work::hold(BufferPtr buffer) {
  if (std::ranges::find(on_device_, buffer, &Allocation::buffer) != on_device_.end()) return;
  held_.push_back(std::move(buffer));
}

void Work::recycle() {
  std::erase_if(held_, [](const BufferPtr& b) { return b->kind() == MemoryKind::kPageable; });
  for (Allocation& allocation : on_device_) allocation.spare = allocation.buffer.use_count() == 1;
}

void Work::copy(void* to, const void* from, size_t size) const {
  if (size != 0) check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream_), "copy memory");
}

void Work::clear(const Buffer& buffer, size_t size) const {
  if (size == 0) return;
  if (buffer.kind() == MemoryKind::kDevice) {
    check(cudaMemsetAsync(buffer.data(), 0, size, stream_), "clear memory");
  } else {
    std::memset(buffer.data(), 0, size);
  }
}

void Work::wait() {
  if (gpu_) wait_for(Event(gpu_, stream_));
}

EventPtr Work::finish() {
  EventPtr event = gpu_ ? std::make_shared<Event>(gpu_, stream_) : nullptr;
  for (const BufferPtr& buffer : held_) {
    if (event && buffer->kind() != MemoryKind::kPageable) buffer->keep_until(event);
  }
  for (const Allocation& allocation : on_device_) allocation.buffer->keep_until(event);
  held_.clear();
  on_device_.clear();
  return event;
}

}  // namespace feedline
