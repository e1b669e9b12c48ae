#include "device/work.h"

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
    if (!held_.empty()) finish();
  } catch (...) {
    for (const BufferPtr& buffer : held_) buffer->quarantine();
  }
}

BufferPtr Work::allocate(MemoryKind kind, size_t size) {
  BufferPtr buffer = Buffer::allocate(kind, size, gpu_);
  held_.push_back(buffer);
  return buffer;
}

void Work::hold(BufferPtr buffer) { held_.push_back(std::move(buffer)); }

void Work::copy(void* to, const void* from, size_t size) const {
  if (size != 0) check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream_), "copy memory");
}

void Work::wait() {
  if (gpu_) wait_for(Event(gpu_, stream_));
}

EventPtr Work::finish() {
  EventPtr event = gpu_ ? std::make_shared<Event>(gpu_, stream_) : nullptr;
  for (const BufferPtr& buffer : held_) {
    if (event && buffer->kind() != MemoryKind::kPageable) buffer->keep_until(event);
  }
  held_.clear();
  return event;
}

}  // namespace feedline
