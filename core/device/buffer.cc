#include "device/buffer.h"

#include <chrono>

#include "base/error.h"
#include "device/reclaimer.h"
#include "device/step_load.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kWaitForMemory{5};

// Memory that was dropped comes back as the GPU finishes with it. Null data if too little does.
Pool::Block take_when_free(Pool& pool, size_t size, const CancelFlag* cancelled) {
  const auto deadline = std::chrono::steady_clock::now() + kWaitForMemory;
  while (true) {
    if (cancelled != nullptr) check_not_cancelled(*cancelled);
    const bool more_may_come = Reclaimer::instance().hurry();
    pool.trim();
    const Pool::Block block = pool.take(size);
    if (block.data != nullptr || !more_may_come || std::chrono::steady_clock::now() > deadline) {
      return block;
    }
  }
}

}  // namespace

BufferPtr Buffer::allocate(MemoryKind kind, size_t size, const std::shared_ptr<Gpu>& gpu,
                           const CancelFlag* cancelled) {
  const bool pageable = kind == MemoryKind::kPageable;
  const auto pool = pageable ? host_pool() : std::shared_ptr<Pool>(gpu, &gpu->pool(kind));
  if (!pageable) Reclaimer::collect();
  StepLoad* const load = kind == MemoryKind::kDevice ? StepLoad::current() : nullptr;
  GpuCharge charge = load != nullptr ? load->charge(size, cancelled) : GpuCharge();
  Pool::Block block = pool->take(size);
  if (block.data == nullptr) block = take_when_free(*pool, size, cancelled);
  if (block.data == nullptr) {
    const bool on_gpu = kind == MemoryKind::kDevice;
    fail(Status::kOutOfMemory, "out of ", on_gpu ? "GPU" : "host", " memory: asked for ", size,
         " bytes with ", pool->bytes_in_use(), " in use",
         on_gpu ? "; " + gpu->describe_free_memory() : "");
  }
  std::shared_ptr<void> owner(
      block.data, [pool, block, charge = std::move(charge)](void*) { pool->give(block); });
  if (pool->claim_shrinking()) Reclaimer::instance().keep_shrinking(pool, !pageable);
  return std::make_shared<Buffer>(kind, static_cast<std::byte*>(block.data), size,
                                  pageable ? nullptr : gpu, std::move(owner));
}

BufferPtr Buffer::foreign(MemoryKind kind, size_t size, std::shared_ptr<Gpu> gpu,
                          std::shared_ptr<void> owner, bool in_pieces) {
  auto buffer = std::make_shared<Buffer>(kind, nullptr, size, std::move(gpu), std::move(owner));
  buffer->in_pieces_ = in_pieces;
  return buffer;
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

void Buffer::quarantine(const std::shared_ptr<Gpu>& gpu) {
  if (kind_ == MemoryKind::kPageable) return;
  const std::scoped_lock lock(mutex_);
  // Only pinned memory can get here for a second GPU. The first one's work is waited for now.
  if (fate_.quarantine && fate_.quarantine != gpu) fate_.quarantine->fence();
  fate_.quarantine = gpu;
}

void Buffer::hold_while_busy(std::function<std::shared_ptr<void>()> make_token) {
  const std::scoped_lock lock(mutex_);
  make_token_ = std::move(make_token);
}

}  // namespace feedline
