#include "ops/readers/array_region.h"

#include "device/buffer.h"
#include "ops/readers/read_samples.h"
#include "ops/tensor/block.h"

namespace feedline {
namespace {

Shape in_file_order(const npy::Header& header, const Shape& shape) {
  if (!header.fortran_order) return shape;
  Shape reversed;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) reversed.push_back(shape[axis]);
  return reversed;
}

// The part of the region that lies inside the array.
ArrayRegion part_inside(ArrayRegion region, const Shape& array) {
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int64_t end = region.start[axis] + region.extents[axis];
    region.start[axis] = std::clamp<int64_t>(region.start[axis], 0, array[axis]);
    region.extents[axis] = std::clamp(end, region.start[axis], array[axis]) - region.start[axis];
  }
  return region;
}

// Takes in the last axes whole, as far as passing over the rest of them would save less than a
// further read costs. Returns the axis before those. `strides` are in bytes.
int widen_to_runs(ArrayRegion& box, const Shape& array, const Shape& strides) {
  int axis = array.rank() - 1;
  for (; axis > 0 && (array[axis] - box.extents[axis]) * strides[axis] < kSystemCallCost; --axis) {
    box.start[axis] = 0;
    box.extents[axis] = array[axis];
  }
  return axis;
}

// Reads a box that spans all the axes after `last`, with a call for each run.
void read_runs(const File& file, int64_t data_offset, const ArrayRegion& box, const Shape& strides,
               int last, std::byte* to) {
  const int64_t length = box.extents[last] * strides[last];
  const int64_t count = box.extents.volume(0, last);
  for (int64_t run = 0; run < count; ++run) {
    int64_t offset = data_offset + box.start[last] * strides[last];
    int64_t rest = run;
    for (int axis = last - 1; axis >= 0; rest /= box.extents[axis--]) {
      offset += (box.start[axis] + rest % box.extents[axis]) * strides[axis];
    }
    file.read(offset, to + run * length, length);
  }
}

}  // namespace

void read_region(const File& file, const npy::Header& header, const ArrayRegion& region,
                 uint64_t fill, std::byte* to) {
  if (region.extents.volume() == 0) return;
  const int element_size = size_of(header.dtype);
  const Shape array = in_file_order(header, header.shape);
  const Shape strides = dense_strides(array, element_size);
  ArrayRegion box = part_inside(
      {in_file_order(header, region.start), in_file_order(header, region.extents)}, array);
  const int last = widen_to_runs(box, array, strides);

  npy::Header stored = header;
  stored.shape = box.extents;
  const BufferPtr data = Buffer::allocate(MemoryKind::kPageable, stored.data_bytes(), nullptr);
  if (stored.data_bytes() != 0) {
    read_runs(file, header.data_offset, box, strides, last, data->data());
    npy::to_native_values(stored, data->data());
  }

  tensor::Block block(data->data(), box.extents);
  if (header.fortran_order) std::reverse(block.axes, block.axes + block.rank);
  const Shape corner = in_file_order(header, box.start);
  for (int axis = 0; axis < block.rank; ++axis) {
    block.window(axis, region.start[axis] - corner[axis], region.extents[axis]);
  }
  block.fill.bits = fill;
  block.out = to;
  tensor::copy_on_host(block.simplified(), element_size, nullptr);
}

}  // namespace feedline
