// Memory for data that streams through: filled once, read once, and then used for what comes next.
#pragma once

#include <cstddef>

namespace feedline {

// Smaller buffers are better left to malloc.
inline constexpr size_t kLeastLargeBuffer = 256 << 10;

// Uninitialized, and aligned to a page. Throws std::bad_alloc.
void* take_large_buffer(size_t size);

// `size` is the one that it was taken with.
void give_back_large_buffer(void* data, size_t size) noexcept;

}  // namespace feedline
