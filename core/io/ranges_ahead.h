// Fetches a remote file's next ranges, several at once, while the earlier ones are being used.
#pragma once

#include <memory>

#include "io/file_system.h"
#include "io/shared_bytes.h"

namespace feedline {

// The rate is at most the bytes under way divided by a request's time, so each range that is taken
// is replaced at once. Its calls block, so a Store makes them.
class RangesAhead {
 public:
  // A range takes about as long as its 30 ms of waiting, and is whole blocks of the disk cache.
  static constexpr int64_t kRangeBytes = 4 << 20;

  RangesAhead(std::shared_ptr<const File> file, int64_t size, int requests);
  ~RangesAhead();  // It does not wait for a request.
  RangesAhead(const RangesAhead&) = delete;
  RangesAhead& operator=(const RangesAhead&) = delete;

  // The bytes from an offset within the file to the end of their range.
  SharedBytes take(int64_t offset);

  // The offset up to which ranges have been asked for.
  int64_t end() const { return end_; }

 private:
  struct Range;
  struct State;

  void ask_for_more();

  std::shared_ptr<State> state_;  // Each thread has a share in it.
  int64_t size_;
  int requests_;
  int threads_ = 0;
  int64_t end_ = 0;
};

}  // namespace feedline
