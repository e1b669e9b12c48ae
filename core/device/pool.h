// Memory pools: a bounded cache of free blocks in front of a slower allocator.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace feedline {

class Pool {
 public:
  struct Backend {
    std::function<void*(size_t)> allocate;  // Null when out of memory.
    std::function<void(void*)> free;
    size_t largest_cached;  // Larger blocks go straight back to the backend.
  };

  struct Block {
    void* data = nullptr;
    size_t size = 0;
  };

  explicit Pool(Backend backend);
  ~Pool() { trim(); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  // At least `size` bytes, aligned to 256; null data when out of memory.
  Block take(size_t size);

  // Nothing may be using the block any more, on any stream.
  void give(Block block);

  // Returns the cached blocks to the backend.
  void trim();

  size_t bytes_in_use() const;
  size_t bytes_held() const;  // With the cached blocks.

 private:
  Backend backend_;
  mutable std::mutex mutex_;
  std::vector<Block> cached_;  // Oldest first.
  size_t cached_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

// Pageable memory. Reuse spares each large batch its page faults; the cache lasts as long as
// someone holds the pool or one of its blocks.
std::shared_ptr<Pool> host_pool();

}  // namespace feedline
