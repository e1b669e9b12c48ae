// A block: elements picked from a sample by strides, with padding around them.
#pragma once

#include <vector>

#include "data/batch.h"
#include "device/work.h"

namespace feedline::tensor {

// What the padding holds.
struct Fill {
  uint64_t bits = 0;
  // With more than one channel, the bits are in a table instead, from `entry` on.
  int64_t channels = 1;
  int64_t channel_step = 1;  // The output elements from one channel to the next.
  int64_t entry = 0;

  FDL_HOST_DEVICE uint64_t at(int64_t index, const uint64_t* table) const {
    return channels == 1 ? bits : table[entry + index / channel_step % channels];
  }
};

// It is written in row-major order. All sizes are in elements.
struct Block {
  struct Axis {
    int64_t extent = 1;
    int64_t stride = 1;  // In the input.
    int64_t first = 0;   // What lies outside of first to last is padding.
    int64_t last = extent;

    bool padded() const { return first != 0 || last != extent; }
  };

  Block() = default;

  // Dense elements as they are.
  Block(const std::byte* data, const Shape& shape);
  Block(const Batch& batch, int64_t sample) : Block(batch.data(sample), batch.shape(sample)) {}

  Shape shape() const;

  // Narrows or widens an axis that has no padding yet.
  void window(int axis, int64_t start, int64_t size);

  // The same elements on as few axes as possible, but at least one.
  Block simplified() const;

  const std::byte* in = nullptr;
  int64_t offset = 0;  // From `in` to the first element that is not padding.
  std::byte* out = nullptr;
  int rank = 0;
  Axis axes[kMaxRank];
  Fill fill;
  // For dense elements only: the output has a gap after each run of them, for other blocks.
  int64_t run = 0;
  int64_t gap = 0;
};

// These take simplified blocks that are not empty.
void copy_on_host(const Block& block, int element_size, const uint64_t* fill_table);
void copy_on_stream(const std::vector<Block>& blocks, int element_size,
                    const std::vector<uint64_t>& fill_table, Work& work);

}  // namespace feedline::tensor
