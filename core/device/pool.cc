#include "device/pool.h"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/process.h"
#include "base/size_class.h"

namespace feedline {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kMostCachedBlocks = 256;
constexpr size_t kAlwaysCachedBytes = size_t{16} << 20;

// A pool may keep twice what it has lately needed and this much more, so that steady work, whose
// needs vary from batch to batch, never has to grow it again.
constexpr size_t kSlackBytes = size_t{256} << 20;

// With aligned_alloc, glibc cannot put a block where one of the same size was freed, so memory
// creeps up as batches come and go. The address that malloc gave is kept just before the block.
void* allocate_aligned(size_t size) {
  auto* const start = static_cast<char*>(std::malloc(size + kAlignment));
  if (start == nullptr) return nullptr;
  char* const block = start + kAlignment - reinterpret_cast<uintptr_t>(start) % kAlignment;
  reinterpret_cast<char**>(block)[-1] = start;
  return block;
}

// malloc leaves a freed block of up to 32 MB resident, in the heap of the thread that took it.
void free_aligned(void* block, bool drops_pages) {
  constexpr size_t kPage = 4 << 10;
  constexpr size_t kLeastDropped = 4 << 20;
  char* const start = static_cast<char**>(block)[-1];
  if (const size_t size = malloc_usable_size(start); drops_pages && size >= kLeastDropped) {
    const size_t lead = -reinterpret_cast<uintptr_t>(start) % kPage;
    madvise(start + lead, (size - lead) / kPage * kPage, MADV_DONTNEED);
  }
  std::free(start);
}

}  // namespace

Pool::Pool(Backend backend) : backend_(std::move(backend)) {
  cached_.reserve(kMostCachedBlocks);  // `give` runs in destructors, so it allocates nothing.
}

Pool::Block Pool::take(size_t size) {
  size = size_class(size, kAlignment);
  std::unique_lock lock(mutex_);
  auto best = cached_.end();
  for (auto it = cached_.begin(); it != cached_.end(); ++it) {
    const bool fits = it->size >= size && it->size < 2 * size;
    if (fits && (best == cached_.end() || it->size <= best->size)) best = it;
  }
  Block block;
  if (best != cached_.end()) {
    block = *best;
    cached_.erase(best);
    cached_bytes_ -= block.size;
  } else {
    lock.unlock();
    block = {backend_.allocate(size), size};
    if (block.data == nullptr) return {};
    lock.lock();
  }
  used_bytes_ += block.size;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  recent_peaks_[0] = std::max(recent_peaks_[0], used_bytes_);
  if (!shrinking_ && used_bytes_ > kSlackBytes / 2) shrinking_ = needs_shrinking_ = true;
  return block;
}

void Pool::give(Block block) {
  std::unique_lock lock(mutex_);
  used_bytes_ -= block.size;
  if (block.size > backend_.largest_cached) {
    lock.unlock();
    return backend_.free(block.data);
  }
  while (!cached_.empty() &&
         (cached_.size() == kMostCachedBlocks ||
          cached_bytes_ + block.size > std::max(peak_bytes_, kAlwaysCachedBytes))) {
    free_oldest(lock);
  }
  cached_.push_back(block);
  cached_bytes_ += block.size;
}

void Pool::free_oldest(std::unique_lock<std::mutex>& lock) {
  const Block oldest = cached_.front();
  cached_.erase(cached_.begin());
  cached_bytes_ -= oldest.size;
  lock.unlock();
  backend_.free(oldest.data);
  lock.lock();
}

bool Pool::claim_shrinking() { return needs_shrinking_ && needs_shrinking_.exchange(false); }

bool Pool::shrink() {
  const size_t reserved = bytes_reserved();
  std::unique_lock lock(mutex_);
  const size_t needed = std::ranges::max(recent_peaks_);
  std::shift_right(recent_peaks_.begin(), recent_peaks_.end(), 1);
  recent_peaks_[0] = used_bytes_;
  if (reserved <= 2 * needed + kSlackBytes) {
    return shrinking_ = reserved > kSlackBytes || needed > kSlackBytes / 2;
  }
  peak_bytes_ = needed;
  while (!cached_.empty() && cached_bytes_ > needed) free_oldest(lock);
  lock.unlock();
  if (backend_.release_down_to) backend_.release_down_to(needed + needed / 2);
  return true;
}

void Pool::trim() {
  const std::scoped_lock lock(mutex_);
  for (const Block& block : cached_) backend_.free(block.data);
  cached_.clear();
  cached_bytes_ = 0;
}

size_t Pool::bytes_in_use() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

size_t Pool::bytes_reserved() const {
  if (backend_.bytes_reserved) return backend_.bytes_reserved();
  const std::scoped_lock lock(mutex_);
  return used_bytes_ + cached_bytes_;
}

std::shared_ptr<Pool> host_pool() {
  struct Shared {
    std::mutex mutex;
    std::weak_ptr<Pool> pool;
  };
  auto& shared = per_process<Shared>();
  const std::scoped_lock lock(shared.mutex);
  auto pool = shared.pool.lock();
  if (!pool) {
    // A pool that ends leaves its pages, as eager calls may make and end one each.
    const auto self = std::make_shared<std::weak_ptr<Pool>>();
    *self = shared.pool = pool = std::make_shared<Pool>(Pool::Backend{
        .allocate = allocate_aligned,
        .free = [self](void* block) { free_aligned(block, !self->expired()); },
        .largest_cached = SIZE_MAX,
        .release_down_to = [](size_t) { malloc_trim(0); },
    });
  }
  return pool;
}

}  // namespace feedline
