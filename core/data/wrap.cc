#include "data/wrap.h"

#include "base/error.h"

namespace feedline {
namespace {

std::string describe(const PointerInfo& memory) {
  if (memory.kind == MemoryKind::kDevice) return cat("on GPU ", memory.gpu);
  return memory.kind == MemoryKind::kPinned ? "in pinned host memory" : "in pageable host memory";
}

PointerInfo locate_samples(const ForeignSamples& samples) {
  std::optional<PointerInfo> first;
  for (size_t i = 0; i < samples.shapes.size(); ++i) {
    if (samples.shapes[i].volume() == 0) continue;
    require(samples.pointers[i] != nullptr, "sample ", i, " has the shape ", samples.shapes[i],
            ", but its pointer is null");
    const PointerInfo memory = locate(samples.pointers[i], samples.device);
    if (samples.one_block) return memory;
    if (!first) first = memory;
    if (memory.kind != first->kind ||
        (memory.kind == MemoryKind::kDevice && memory.gpu != first->gpu)) {
      fail(Status::kInvalidArgument, "sample ", i, " is ", describe(memory),
           ", but the samples before it are ", describe(*first));
    }
  }
  const bool on_gpu = samples.device == Device::kGpu;
  return first.value_or(
      PointerInfo{on_gpu ? MemoryKind::kDevice : MemoryKind::kPageable, samples.gpu});
}

}  // namespace

PointerInfo locate(const void* pointer, Device declared) {
  PointerInfo memory = inspect_pointer(pointer);
  if (memory.managed && declared == Device::kCpu) memory.kind = MemoryKind::kPinned;
  if (declared != Device::kAuto && declared != device_of(memory.kind)) {
    fail(Status::kInvalidArgument, "the pointer ", pointer, " is declared as ",
         declared == Device::kGpu ? "device" : "host", " memory, but is ", describe(memory));
  }
  return memory;
}

Batch wrap(ForeignSamples samples, CallerStream stream, std::shared_ptr<void> owner) {
  validate(samples.type);
  const int64_t bytes = packed_bytes(samples.type, samples.shapes);
  const PointerInfo memory = locate_samples(samples);
  const auto gpu = memory.kind != MemoryKind::kPageable ? Gpu::open(memory.gpu) : nullptr;
  EventPtr ready;
  if (gpu && stream && bytes > 0) {
    check_usable(*stream, *gpu);
    ready = std::make_shared<Event>(gpu, *stream);
  }

  std::vector<Batch::Sample> list;
  list.reserve(samples.shapes.size());
  for (size_t i = 0; i < samples.shapes.size(); ++i) {
    auto* data = static_cast<std::byte*>(const_cast<void*>(samples.pointers[i]));
    list.push_back({data, samples.shapes[i], samples.shapes[i].volume()});
  }
  Batch batch(std::move(samples.type), std::move(list), std::move(samples.strides),
              Buffer::foreign(memory.kind, bytes, gpu, std::move(owner)));
  batch.ready = std::move(ready);
  return batch;
}

}  // namespace feedline
