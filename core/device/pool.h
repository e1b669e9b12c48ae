// Memory pools: a bounded cache of free blocks in front of a slower allocator.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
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

    // Only for an allocator that keeps the memory which is freed to it.
    std::function<size_t()> bytes_reserved = {};
    std::function<void(size_t)> release_down_to = {};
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

  // True, for one caller, once the pool has grown large. That caller sees to it that `shrink` is
  // called every kShrinkInterval until it returns false.
  bool claim_shrinking();

  // Gives memory back to the system if the pool holds far more than it has lately needed. False if
  // it is small again.
  bool shrink();
  static constexpr std::chrono::milliseconds kShrinkInterval{500};

  size_t bytes_in_use() const;
  size_t bytes_reserved() const;  // What it holds from the system, in use or not.

 private:
  void free_oldest(std::unique_lock<std::mutex>& lock);

  Backend backend_;
  mutable std::mutex mutex_;
  std::vector<Block> cached_;  // Oldest first.
  size_t cached_bytes_ = 0;
  size_t used_bytes_ = 0;
  size_t peak_bytes_ = 0;                    // Bounds the cache.
  std::array<size_t, 4> recent_peaks_ = {};  // Between calls of `shrink`; the current one first.
  bool shrinking_ = false;
  std::atomic<bool> needs_shrinking_ = false;
};

// Pageable memory. Reuse spares each large batch its page faults; the cache lasts as long as
// someone holds the pool or one of its blocks.
std::shared_ptr<Pool> host_pool();

}  // namespace feedline
