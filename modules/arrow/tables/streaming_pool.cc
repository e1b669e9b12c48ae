#include "streaming_pool.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/large_buffers.h"

namespace feedline::tables {
namespace {

bool is_large(int64_t size) { return size >= static_cast<int64_t>(kLeastLargeBuffer); }

// Small buffers, and the statistics, are those of Arrow's own pool.
class StreamingPool : public arrow::ProxyMemoryPool {
 public:
  StreamingPool() : ProxyMemoryPool(arrow::default_memory_pool()) {}

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** data) override {
    if (!is_large(size)) return ProxyMemoryPool::Allocate(size, alignment, data);
    try {
      *data = static_cast<uint8_t*>(take_large_buffer(size));
      return arrow::Status::OK();
    } catch (const std::bad_alloc&) {
      return arrow::Status::OutOfMemory("cannot allocate ", size, " bytes");
    }
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment,
                           uint8_t** data) override {
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *data, std::min(old_size, new_size));
    Free(std::exchange(*data, moved), old_size, alignment);
    return arrow::Status::OK();
  }

  void Free(uint8_t* data, int64_t size, int64_t alignment) override {
    if (!is_large(size)) return ProxyMemoryPool::Free(data, size, alignment);
    give_back_large_buffer(data, size);
  }
};

}  // namespace

arrow::MemoryPool* streaming_pool() {
  static auto* const pool = new StreamingPool();
  return pool;
}

}  // namespace feedline::tables
