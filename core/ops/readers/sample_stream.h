// The samples of a shard that is read from front to back.
#pragma once

#include "dataset/block_reader.h"
#include "io/byte_stream.h"

namespace feedline {

class Bookmarks;

struct StreamedSample {
  std::string key;                 // Its name within the shard, if it has one.
  std::vector<SharedBytes> parts;  // What they are is up to the format.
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

  virtual const ByteStream& bytes() const = 0;

  // For a plain shard: where the next sample begins, or 0 if that is not known. `move_to` goes to
  // such a place, and is told the sample's number.
  virtual int64_t offset() const = 0;
  virtual void move_to(int64_t offset, int64_t sample) = 0;
};

// Reads a stream as a block that is said to have `count` samples. If it has fewer, the missing ones
// are bad samples. If it has more, those are not read, with a warning. In a plain remote shard it
// leaves bookmarks, and goes by them.
std::unique_ptr<BlockReader> read_as_block(std::unique_ptr<SampleStream> stream, int64_t block,
                                           int64_t count, std::shared_ptr<Bookmarks> bookmarks);

}  // namespace feedline
