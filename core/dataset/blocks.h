// A data set whose samples lie in blocks, such as row groups or streamed shards.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "op/arg_spec.h"

namespace feedline {

// All that the order of such a set depends on, besides the seed and the ranks.
struct Blocks {
  static constexpr int64_t kDefaultWindow = 4096;

  // A block may be empty.
  explicit Blocks(std::span<const int64_t> counts);

  // Takes what is given of `block_args`. Call it once `set_starts` is right.
  void take_args(const Args& args);

  int64_t size() const { return starts.back(); }
  int64_t num_blocks() const { return std::ssize(starts) - 1; }
  int64_t count_in(int64_t block) const { return starts[block + 1] - starts[block]; }
  int64_t block_of(int64_t index) const;

  bool operator==(const Blocks&) const = default;

  std::vector<int64_t> starts = {0};  // Each block's first sample, and then the size.

  // How many samples are shuffled among each other, and so are in memory together.
  int64_t window = kDefaultWindow;

  // 0 if a block can only be read whole. Otherwise a block is read from front to back, a part at a
  // time, and a window holds a part of each of this many blocks.
  int64_t interleave = 0;

  // The sets that are mixed: the first block of each, and then the number of blocks.
  std::vector<int64_t> set_starts;
  std::vector<double> proportions = {1};  // Each set's part of an epoch.
};

// `shuffle_window` and `proportions`.
std::vector<ArgSpec> block_args();

// A run of one block's samples.
struct Slice {
  int64_t block = 0;
  int64_t first = 0;  // Within the block.
  int64_t count = 0;
};

}  // namespace feedline
