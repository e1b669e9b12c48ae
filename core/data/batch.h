// Samples of one dtype, rank, layout and device, each with its own shape.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/dtype.h"
#include "data/shape.h"
#include "device/buffer.h"

namespace feedline {

// The limit of gridDim.y and gridDim.z, so that either can index the samples.
constexpr int64_t kMaxBatchSize = 65535;

// The values are those of fdl_device.
enum class Device : int32_t { kAuto = 0, kCpu = 1, kGpu = 2 };

inline Device device_of(MemoryKind kind) {
  return kind == MemoryKind::kDevice ? Device::kGpu : Device::kCpu;
}

// Where a sample came from.
struct Origin {
  std::string name;
  int64_t index = -1;  // In the data set.
};
using Origins = std::shared_ptr<const std::vector<Origin>>;

// Of a batch that one branch of a condition has made.
struct Mask {
  std::vector<bool> absent;  // By sample: whether the branch has no value for it.
  // The branch had no sample at all, and its type would have followed from the samples.
  bool type_is_guessed = false;
};

struct SampleType {
  DType dtype = DType::kUint8;
  int rank = 0;
  std::string layout;  // A letter for each axis, such as "HWC", or empty.
};

// Throws unless the rank is within limits and the layout fits it.
void validate(const SampleType& type);

void check_batch_size(int64_t size);

// A value: copies share the memory.
class Batch {
 public:
  struct Sample {
    std::byte* data = nullptr;
    Shape shape;
    int64_t elements = 0;
  };

  Batch() = default;

  // Uninitialized samples back to back in a new buffer.
  static Batch allocate(SampleType type, std::span<const Shape> shapes, MemoryKind kind,
                        const std::shared_ptr<Gpu>& gpu, const CancelFlag* cancelled = nullptr);

  // The same in a buffer of at least `packed_bytes`.
  static Batch packed_in(BufferPtr buffer, SampleType type, std::span<const Shape> shapes);

  // Samples anywhere in memory that `buffer` keeps alive. `strides` is empty, or has one entry
  // for each sample, in bytes.
  Batch(SampleType type, std::vector<Sample> samples, std::vector<Shape> strides, BufferPtr buffer);

  int64_t size() const { return std::ssize(samples_); }
  const SampleType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  int rank() const { return type_.rank; }
  const std::string& layout() const { return type_.layout; }
  void set_layout(std::string layout);

  const BufferPtr& buffer() const { return buffer_; }
  MemoryKind kind() const { return buffer_->kind(); }
  Device device() const { return device_of(kind()); }

  const Shape& shape(int64_t i) const { return samples_[i].shape; }
  std::vector<Shape> shapes() const;
  int64_t elements(int64_t i) const { return samples_[i].elements; }
  int64_t bytes(int64_t i) const { return elements(i) * size_of(dtype()); }
  int64_t total_bytes() const { return total_bytes_; }

  // Aligned to the element size, and no further.
  template <class T = std::byte>
  T* data(int64_t i) const {
    return reinterpret_cast<T*>(samples_[i].data);
  }

  // Whether some sample has gaps or another order than row-major. Few operators see such a batch.
  bool strided() const { return !strides_.empty(); }
  Shape strides(int64_t i) const;

  // Whether the samples lie back to back in one allocation, from `packed_data` on. Those we
  // allocate do; an operator's input may not, when it was fed without a copy.
  bool packed() const { return packed_; }
  std::byte* packed_data() const { return start_; }

  // Whether all samples have the same shape.
  bool uniform() const;

  // Whether there are several samples, and all are the same memory.
  bool repeats_one_sample() const;

  // The given samples, which may repeat, in the same memory.
  Batch select(std::span<const int64_t> indices) const;

  // Null if the data is ready. A host batch has one only while a stream is still writing it.
  EventPtr ready;
  Origins origins;
  std::shared_ptr<const Mask> mask;  // Null if every sample has a value.

  // If set, there are no elements yet, and this says how to make them; see Schema::defers.
  std::shared_ptr<const void> recipe;

 private:
  SampleType type_;
  std::vector<Sample> samples_;
  std::vector<Shape> strides_;
  BufferPtr buffer_;
  std::byte* start_ = nullptr;
  int64_t total_bytes_ = 0;
  bool packed_ = true;
};

// The size of the samples back to back. Refuses shapes of another rank, and sizes that overflow.
int64_t packed_bytes(const SampleType& type, std::span<const Shape> shapes);

}  // namespace feedline
