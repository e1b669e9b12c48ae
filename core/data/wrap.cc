#include "data/wrap.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace feedline {
namespace {

std::string describe(const PointerInfo& memory) {
  if (memory.kind == MemoryKind::kDevice) return cat("on GPU ", memory.gpu);
  return memory.kind == MemoryKind::kPinned ? "in pinned host memory" : "in pageable host memory";
}

struct Location {
  PointerInfo memory;
  bool in_pieces = false;
};

Location locate_samples(const ForeignSamples& samples) {
  std::optional<PointerInfo> first;
  bool in_pieces = false;
  for (size_t i = 0; i < samples.shapes.size(); ++i) {
    if (samples.shapes[i].volume() == 0) continue;
    require(samples.pointers[i] != nullptr, "sample ", i, " has the shape ", samples.shapes[i],
            ", but its pointer is null");
    const PointerInfo memory = locate(samples.pointers[i], samples.device);
    if (samples.one_block) return {memory};
    if (!first) first = memory;
    in_pieces = in_pieces || memory.allocation != first->allocation;
    if (memory.kind != first->kind ||
        (memory.kind == MemoryKind::kDevice && memory.gpu != first->gpu)) {
      fail(Status::kInvalidArgument, "sample ", i, " is ", describe(memory),
           ", but the samples before it are ", describe(*first));
    }
  }
  const bool on_gpu = samples.device == Device::kGpu;
  const PointerInfo declared = {on_gpu ? MemoryKind::kDevice : MemoryKind::kPageable, samples.gpu};
  return {first.value_or(declared), in_pieces};
}

std::shared_ptr<Gpu> gpu_of_producer(const PointerInfo& memory, CallerStream stream) {
  if (memory.kind == MemoryKind::kPageable) return nullptr;
  if (memory.kind == MemoryKind::kPinned && stream) return gpu_of_stream(*stream, memory.gpu);
  return Gpu::open(memory.gpu);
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

void check_no_overlap(const ForeignSamples& samples) {
  std::vector<int> inner_first(samples.strides.empty() ? 0 : samples.type.rank);
  for (size_t i = 0; i < samples.strides.size(); ++i) {
    const Shape& shape = samples.shapes[i];
    if (shape.volume() == 0) continue;
    const auto step = [&](int axis) {
      return std::abs(static_cast<double>(samples.strides[i][axis]));
    };
    std::iota(inner_first.rbegin(), inner_first.rend(), 0);
    std::ranges::sort(inner_first, {}, [&](int axis) { return std::pair(step(axis), -axis); });
    // The bytes that the axes so far cover. As a double it cannot overflow.
    double span = size_of(samples.type.dtype);
    for (const int axis : inner_first) {
      if (shape[axis] == 1 || step(axis) == 0) continue;
      require(step(axis) >= span, "sample ", i, " has the shape ", shape, " and a stride of ",
              samples.strides[i][axis], " bytes for axis ", axis, ", which is less than the ",
              static_cast<int64_t>(std::min(span, 0x1p62)),
              " bytes that it has to step over. Strides are in bytes; set may_overlap if the "
              "overlap is meant");
      span += step(axis) * static_cast<double>(shape[axis] - 1);
    }
  }
}

Batch wrap(ForeignSamples samples, CallerStream stream, std::shared_ptr<void> owner) {
  validate(samples.type);
  const int64_t bytes = packed_bytes(samples.type, samples.shapes);
  const auto [memory, in_pieces] = locate_samples(samples);
  const std::shared_ptr<Gpu> gpu = gpu_of_producer(memory, stream);
  EventPtr ready;
  if (gpu && stream && bytes > 0) {
    if (memory.kind == MemoryKind::kDevice) check_usable(*stream, *gpu);
    ready = std::make_shared<Event>(gpu, *stream);
  }

  std::vector<Batch::Sample> list;
  list.reserve(samples.shapes.size());
  for (size_t i = 0; i < samples.shapes.size(); ++i) {
    auto* data = static_cast<std::byte*>(const_cast<void*>(samples.pointers[i]));
    list.push_back({data, samples.shapes[i], samples.shapes[i].volume()});
  }
  Batch batch(std::move(samples.type), std::move(list), std::move(samples.strides),
              Buffer::foreign(memory.kind, bytes, gpu, std::move(owner), in_pieces));
  batch.ready = std::move(ready);
  return batch;
}

}  // namespace feedline
