#include "data/copy.h"

#include "data/strided.h"

namespace feedline {
namespace {

bool suits_memcpy(const Batch& batch, MemoryKind to) {
  if (!batch.packed()) return false;
  if (device_of(to) != batch.device()) return true;
  // From host to host, cudaMemcpyAsync would block until the stream's earlier work is done. Within
  // the device, a kernel finishes a small copy sooner.
  constexpr int64_t kSmall = 64 << 10;
  return to == MemoryKind::kDevice && batch.total_bytes() > kSmall;
}

// Only such memory is sure to be mapped for that GPU's kernels.
bool is_in_pinned_pool(const Buffer& buffer, const std::shared_ptr<Gpu>& gpu) {
  return buffer.kind() == MemoryKind::kPinned && !buffer.is_foreign() && buffer.gpu() == gpu;
}

// Another GPU's pinned pool is not mapped for this one.
bool needs_staging(const Batch& batch, const std::shared_ptr<Gpu>& gpu) {
  const Buffer& buffer = *batch.buffer();
  return batch.kind() == MemoryKind::kPageable ||
         (batch.kind() == MemoryKind::kPinned && !buffer.is_foreign() && buffer.gpu() != gpu);
}

std::vector<Runs> runs_for_kernels(const Batch& batch, std::byte* to, MemoryKind kind) {
  if (kind == MemoryKind::kPinned) to = static_cast<std::byte*>(address_for_kernels(to));
  std::vector<Runs> samples = find_runs(batch, to);
  if (batch.kind() == MemoryKind::kPinned && batch.buffer()->is_foreign()) {
    for (Runs& runs : samples) runs.from = static_cast<std::byte*>(address_for_kernels(runs.from));
  }
  return samples;
}

void pack_on_stream(const Batch& batch, std::byte* to, MemoryKind kind, Work& work) {
  if (batch.ready) work.queue_after(*batch.ready);
  work.hold(batch.buffer());
  if (!suits_memcpy(batch, kind)) {
    gather_on_stream(runs_for_kernels(batch, to, kind), work);
  } else if (is_in_pinned_pool(*batch.buffer(), work.gpu())) {
    upload_on_stream(to, batch.packed_data(), batch.total_bytes(), work.stream());
  } else {
    work.copy(to, batch.packed_data(), batch.total_bytes());
  }
  if (work.traffic() != nullptr) work.traffic()->count(batch.kind(), kind, batch.total_bytes());
}

}  // namespace

Batch allocate_like(const Batch& batch, MemoryKind kind, const std::shared_ptr<Gpu>& gpu,
                    const CancelFlag* cancelled) {
  Batch copy = Batch::allocate(batch.type(), batch.shapes(), kind, gpu, cancelled);
  copy.origins = batch.origins;
  copy.mask = batch.mask;
  return copy;
}

void pack_on_host(const Batch& batch, std::byte* to, Traffic* traffic) {
  gather_on_host(find_runs(batch, to));
  if (traffic != nullptr) traffic->count(batch.kind(), MemoryKind::kPageable, batch.total_bytes());
}

// Given pageable memory, cudaMemcpyAsync blocks behind the stream's earlier work, so such copies
// go through pinned memory of ours.
void pack(const Batch& batch, std::byte* to, MemoryKind kind, Work& work) {
  if (batch.total_bytes() == 0) return;
  if (kind != MemoryKind::kPageable) {
    const bool stage = needs_staging(batch, work.gpu());
    if (stage && batch.ready) work.wait_for(*batch.ready);
    pack_on_stream(
        stage ? host_copy_of(batch, MemoryKind::kPinned, work.gpu(), work.traffic()) : batch, to,
        kind, work);
  } else if (batch.kind() == MemoryKind::kDevice) {
    const Batch staged = copy_of(batch, MemoryKind::kPinned, work);
    work.wait();
    pack_on_host(staged, to, work.traffic());
  } else {
    if (batch.ready) work.wait_for(*batch.ready);
    pack_on_host(batch, to, work.traffic());
  }
}

Batch copy_of(const Batch& batch, MemoryKind kind, Work& work) {
  Batch copy = allocate_like(batch, kind, work.gpu(), work.cancelled());
  work.hold(copy.buffer());
  pack(batch, copy.packed_data(), kind, work);
  return copy;
}

Batch host_copy_of(const Batch& batch, MemoryKind kind, const std::shared_ptr<Gpu>& gpu,
                   Traffic* traffic) {
  if (batch.ready) batch.ready->wait();
  Batch copy = allocate_like(batch, kind, gpu);
  pack_on_host(batch, copy.packed_data(), traffic);
  return copy;
}

}  // namespace feedline
