// An Arrow memory pool for row groups and their pages, which reuses large buffers.
#pragma once

#include <arrow/memory_pool.h>

namespace feedline::tables {

// It is never destroyed.
arrow::MemoryPool* streaming_pool();

}  // namespace feedline::tables
