// The samples of a shard that is read from front to back.
#pragma once

#include "dataset/block_reader.h"

namespace feedline {

struct StreamedSample {
  std::string key;                 // Its name within the shard, if it has one.
  std::vector<std::string> parts;  // What they are is up to the format.
  std::optional<Error> failure;    // A fault of this sample alone.
};

struct SampleRows final : Rows {
  std::vector<StreamedSample> samples;
};

// One format's walk through one shard. It throws a bad sample's error if it cannot go on.
class SampleStream {
 public:
  SampleStream() = default;
  virtual ~SampleStream() = default;
  SampleStream(const SampleStream&) = delete;
  SampleStream& operator=(const SampleStream&) = delete;

  // False at the end. If `sample` is null it is passed over, as cheaply as the format allows. What
  // is worth a warning is added to `rows`.
  virtual bool next(StreamedSample* sample, Rows& rows) = 0;
};

// Reads a stream as a block that is said to have `count` samples. If it has fewer, the missing ones
// are bad samples. If it has more, those are not read, with a warning.
std::unique_ptr<BlockReader> read_as_block(std::unique_ptr<SampleStream> stream, int64_t count);

}  // namespace feedline
