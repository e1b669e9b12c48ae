// The page faults of fresh memory cost more than filling it. malloc either returns such blocks to
// the system at once, or keeps gigabytes in the heaps of many threads. So they are mapped here, and
// spare ones are kept while others are in use: never more than eight times as much, and never so
// many that the total exceeds the most that was in use at once.
#include "base/large_buffers.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <new>
#include <span>

#include "base/process.h"
#include "base/size_class.h"

namespace feedline {
namespace {

constexpr size_t kPage = 4 << 10;

void* map(size_t size) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, size, MADV_HUGEPAGE);  // It spares TLB misses, and is only a hint.
  return data;
}

class LargeBuffers {
 public:
  void* take(size_t size) {
    const std::scoped_lock lock(mutex_);
    const std::span spare(spare_.data(), count_);
    const auto found = std::ranges::find(spare, size, &Block::size);
    void* const data = found != spare.end() ? remove(found - spare.begin()).data : map(size);
    used_bytes_ += size;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    keep_at_most(peak_bytes_ - used_bytes_);
    return data;
  }

  void give_back(void* data, size_t size) {
    const std::scoped_lock lock(mutex_);
    used_bytes_ -= std::min(used_bytes_, size);  // It may have been taken before a fork.
    if (count_ == spare_.size()) keep_at_most(spare_bytes_ - 1);
    spare_[count_++] = {data, size};
    spare_bytes_ += size;
    keep_at_most(8 * used_bytes_);
    if (used_bytes_ == 0) peak_bytes_ = 0;
  }

 private:
  struct Block {
    void* data;
    size_t size;
  };

  Block remove(size_t place) {
    const Block block = spare_[place];
    std::shift_left(spare_.begin() + place, spare_.begin() + count_--, 1);
    spare_bytes_ -= block.size;
    return block;
  }

  void keep_at_most(size_t bytes) {
    while (spare_bytes_ > bytes) {
      const Block oldest = remove(0);
      munmap(oldest.data, oldest.size);
    }
  }

  std::mutex mutex_;
  std::array<Block, 2048> spare_ = {};  // Of a fixed size, as giving back must not allocate.
  size_t count_ = 0;
  size_t spare_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

}  // namespace

void* take_large_buffer(size_t size) {
  return per_process<LargeBuffers>().take(size_class(size, kPage));
}

void give_back_large_buffer(void* data, size_t size) noexcept {
  size = size_class(size, kPage);
  if (auto* buffers = per_process_if_made<LargeBuffers>()) {
    buffers->give_back(data, size);
  } else {
    munmap(data, size);
  }
}

}  // namespace feedline
