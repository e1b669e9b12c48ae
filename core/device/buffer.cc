#include "device/buffer.h"

#include <chrono>

#include "base/error.h"
#include "device/reclaimer.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kWaitForMemory{5};

Pool::Block take_block(Pool& pool, MemoryKind kind, size_t size) {
  Reclaimer& reclaimer = Reclaimer::instance();
  if (kind != MemoryKind::kPageable) Reclaimer::collect();
  Pool::Block block = pool.take(size);
  if (block.data != nullptr) return block;

  reclaimer.drain(kWaitForMemory);
  pool.trim();
  block = pool.take(size);
  if (block.data == nullptr) {
    fail(Status::kOutOfMemory, "out of ", kind == MemoryKind::kDevice ? "GPU" : "host",
         " memory: asked for ", size, " bytes with ", pool.bytes_in_use(), " in use");
  }
  return block;
}

}  // namespace

BufferPtr Buffer::allocate(MemoryKind kind, size_t size, const std::shared_ptr<Gpu>& gpu) {
  const bool pageable = kind == MemoryKind::kPageable;
  const auto pool = pageable ? host_pool() : std::shared_ptr<Pool>(gpu, &gpu->pool(kind));
  const Pool::Block block = take_block(*pool, kind, size);
  std::shared_ptr<void> owner(block.data, [pool, block](void*) { pool->give(block); });
  return std::make_shared<Buffer>(kind, static_cast<std::byte*>(block.data), size,
                                  pageable ? nullptr : gpu, std::move(owner));
}

BufferPtr Buffer::foreign(MemoryKind kind, size_t size, std::shared_ptr<Gpu> gpu,
                          std::shared_ptr<void> owner) {
  return std::make_shared<Buffer>(kind, nullptr, size, std::move(gpu), std::move(owner));
}

Buffer::Buffer(MemoryKind kind, std::byte* data, size_t size, std::shared_ptr<Gpu> gpu,
               std::shared_ptr<void> owner)
    : kind_(kind),
      data_(data),
      gpu_(std::move(gpu)),
      fate_{.owner = std::move(owner), .size = size} {
  Reclaimer::instance();  // The destructor needs it, and cannot be the one to allocate it.
}

Buffer::~Buffer() {
  try {
    if (make_token_) fate_.token = make_token_();
  } catch (const std::bad_alloc&) {
    fate_.token = nullptr;  // It then goes uncounted.
  }
  Reclaimer::instance().retire(std::move(fate_));
}

void Buffer::keep_until(EventPtr event) {
  const std::scoped_lock lock(mutex_);
  // A batch that is fed again and again must not collect events without end.
  const bool many = fate_.uses.size() >= 8;
  std::erase_if(fate_.uses, [&](const EventPtr& use) {
    return use == event || (many ? use->done() : use->seen_done());
  });
  fate_.uses.push_back(std::move(event));
}

void Buffer::quarantine() {
  const std::scoped_lock lock(mutex_);
  fate_.quarantine = gpu_;
}

void Buffer::hold_while_busy(std::function<std::shared_ptr<void>()> make_token) {
  const std::scoped_lock lock(mutex_);
  make_token_ = std::move(make_token);
}

}  // namespace feedline
