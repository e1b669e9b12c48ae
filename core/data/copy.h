// Copies of batches between every kind of memory, as part of a stream's work.
#pragma once

#include "data/batch.h"
#include "device/work.h"

namespace feedline {

// Uninitialized samples of the same type, shapes, origins and mask.
Batch allocate_like(const Batch& batch, MemoryKind kind, const std::shared_ptr<Gpu>& gpu,
                    const CancelFlag* cancelled = nullptr);

// Packs the samples back to back at `to`, once the batch is ready. Pageable memory, on either
// end, has been read or written on return. All other access is in the order of the work's stream.
void pack(const Batch& batch, std::byte* to, MemoryKind kind, Work& work);

// The same by the calling thread, from a host batch that is ready. `traffic` may be null.
void pack_on_host(const Batch& batch, std::byte* to, Traffic* traffic);

// `pack` into a new batch, which the work holds. Its `ready` is left for the caller to set.
Batch copy_of(const Batch& batch, MemoryKind kind, Work& work);

// A copy in pageable or pinned memory, made by the calling thread from a host batch.
Batch host_copy_of(const Batch& batch, MemoryKind kind, const std::shared_ptr<Gpu>& gpu,
                   Traffic* traffic);

}  // namespace feedline
