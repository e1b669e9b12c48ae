// How a kind of file gives the samples of its blocks.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "io/file_system.h"

namespace feedline {

// Neighbouring samples of one block, in memory. Each kind of file derives its own from this.
struct Rows {
  Rows() = default;
  virtual ~Rows() = default;
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  // If set, the rows from number `sound` on are not there, and are bad samples for this cause.
  std::optional<Error> damage;
  int64_t sound = 0;

  // For the step that first uses one of these rows. Each has a topic that says it of many blocks,
  // such as "are too long", and a text that follows this block's name, such as "is too long".
  std::vector<std::pair<std::string, std::string>> warnings;
};

// One open block. It runs on the threads of a store, one at a time, and must own all that it
// touches; see IoThreads::run.
class BlockReader {
 public:
  BlockReader() = default;
  virtual ~BlockReader() = default;
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;

  // The block's samples from `first` on, as rows from 0 on. No call starts before the end of the
  // last one, and none follows one that threw. An error with Fault::kBadSample makes them all bad
  // samples. Any other fails the steps that wait for them, and the next step tries again.
  virtual std::shared_ptr<const Rows> read(int64_t first, int64_t count) = 0;
};

// The file system outlives the reader. Errors count as those of `read` do.
using OpenBlock = std::function<std::unique_ptr<BlockReader>(const FileSystem&, int64_t block)>;

// One sample. It keeps its rows in memory.
struct BlockRow {
  std::shared_ptr<const Rows> rows;
  int64_t row = 0;
};

}  // namespace feedline
