#include "data/batch.h"

#include <algorithm>

#include "base/error.h"

namespace feedline {
namespace {

bool is_dense(const Batch::Sample& sample, const Shape& strides, int element_size) {
  if (sample.elements == 0) return true;
  const Shape dense = dense_strides(sample.shape, element_size);
  for (int axis = 0; axis < dense.rank(); ++axis) {
    if (sample.shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

}  // namespace

void validate(const SampleType& type) {
  require(type.rank >= 0 && type.rank <= kMaxRank, "the rank is ", type.rank, ", expected 0 to ",
          kMaxRank);
  require(type.layout.empty() || std::ssize(type.layout) == type.rank, "the layout '", type.layout,
          "' names ", type.layout.size(), " axes, but the samples have ", type.rank);
  for (const char axis : type.layout) {
    require(axis == '*' || std::ranges::count(type.layout, axis) == 1, "the layout '", type.layout,
            "' names an axis twice");
  }
}

void check_batch_size(int64_t size) {
  require(size >= 0 && size <= kMaxBatchSize, "a batch has 0 to ", kMaxBatchSize, " samples, not ",
          size);
}

int64_t packed_bytes(const SampleType& type, std::span<const Shape> shapes) {
  int64_t total = 0;
  for (const Shape& shape : shapes) {
    require(shape.rank() == type.rank, "the shape ", shape, " is not of rank ", type.rank);
    total += shape.volume() * size_of(type.dtype);
    require(total < int64_t{1} << 60, "the batch is too large");
  }
  return total;
}

Batch Batch::allocate(SampleType type, std::span<const Shape> shapes, MemoryKind kind,
                      const std::shared_ptr<Gpu>& gpu, const CancelFlag* cancelled) {
  BufferPtr buffer = Buffer::allocate(kind, packed_bytes(type, shapes), gpu, cancelled);
  return packed_in(std::move(buffer), std::move(type), shapes);
}

Batch Batch::packed_in(BufferPtr buffer, SampleType type, std::span<const Shape> shapes) {
  std::vector<Sample> samples;
  samples.reserve(shapes.size());
  std::byte* next = buffer->data();
  for (const Shape& shape : shapes) {
    samples.push_back({next, shape, shape.volume()});
    next += samples.back().elements * size_of(type.dtype);
  }
  return {std::move(type), std::move(samples), {}, std::move(buffer)};
}

Batch::Batch(SampleType type, std::vector<Sample> samples, std::vector<Shape> strides,
             BufferPtr buffer)
    : type_(std::move(type)), samples_(std::move(samples)), buffer_(std::move(buffer)) {
  validate(type_);
  start_ = buffer_->data();
  const int element_size = size_of(dtype());
  bool dense = true;
  for (size_t i = 0; i < samples_.size(); ++i) {
    const Sample& sample = samples_[i];
    if (sample.elements == 0) continue;
    if (total_bytes_ == 0) start_ = sample.data;
    packed_ = packed_ && sample.data == start_ + total_bytes_ &&
              (total_bytes_ == 0 || !buffer_->in_pieces());
    total_bytes_ += sample.elements * element_size;
    dense = dense && (strides.empty() || is_dense(sample, strides[i], element_size));
  }
  if (!dense) {
    strides_ = std::move(strides);
    packed_ = false;
  }
}

void Batch::set_layout(std::string layout) {
  SampleType type = {dtype(), rank(), std::move(layout)};
  validate(type);
  type_ = std::move(type);
}

std::vector<Shape> Batch::shapes() const {
  std::vector<Shape> all;
  all.reserve(samples_.size());
  for (const Sample& sample : samples_) all.push_back(sample.shape);
  return all;
}

Shape Batch::strides(int64_t i) const {
  return strided() ? strides_[i] : dense_strides(shape(i), size_of(dtype()));
}

bool Batch::uniform() const {
  return std::ranges::all_of(samples_, [&](const Sample& s) { return s.shape == shape(0); });
}

bool Batch::repeats_one_sample() const {
  return !packed() && !strided() && std::ranges::all_of(samples_, [&](const Sample& sample) {
    return sample.data == data(0) && sample.shape == shape(0);
  });
}

Batch Batch::select(std::span<const int64_t> indices) const {
  std::vector<Sample> samples;
  std::vector<Shape> strides;
  std::vector<Origin> chosen_origins;
  samples.reserve(indices.size());
  if (origins) chosen_origins.reserve(indices.size());
  for (const int64_t i : indices) {
    samples.push_back(samples_[i]);
    if (strided()) strides.push_back(strides_[i]);
    if (origins) chosen_origins.push_back((*origins)[i]);
  }
  Batch selection(type_, std::move(samples), std::move(strides), buffer_);
  selection.ready = ready;
  if (origins) selection.origins = std::make_shared<std::vector<Origin>>(std::move(chosen_origins));
  if (mask) {
    auto chosen = std::make_shared<Mask>(std::vector<bool>(), mask->type_is_guessed);
    for (const int64_t i : indices) chosen->absent.push_back(mask->absent[i]);
    selection.mask = std::move(chosen);
  }
  return selection;
}

}  // namespace feedline
