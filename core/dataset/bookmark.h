// Where a sample lies in a streamed shard, so that a reader can go there at once.
#pragma once

#include <cstdint>

namespace feedline {

// It is only a hint. One that is missing or outdated costs time, and changes no output.
struct Bookmark {
  int64_t reader = 0;  // Among the pipeline's. Only checkpoints use it.
  int64_t block = 0;
  int64_t sample = 0;  // Within the block.
  int64_t offset = 0;  // In bytes.
  uint64_t check = 0;  // A hash of the last three and of the file's version.
};

}  // namespace feedline
