// Reads slices of blocks in the background, on the threads of a store.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "dataset/block_reader.h"
#include "dataset/blocks.h"
#include "io/store.h"

namespace feedline {

// The slices of one track are read one after another, by one BlockReader.
struct Track {
  std::unique_ptr<BlockReader> reader;
  int64_t next = 0;  // The first sample that the reader has not passed.
  bool is_busy = false;
};

// A slice that is wanted. All but its first four members change under the loader's mutex.
struct Load {
  Slice slice;
  std::pair<int64_t, double> due;  // The epoch, and how far into it. Sooner loads start first.
  std::shared_ptr<Track> track;
  bool ends_track = false;

  std::shared_ptr<const Rows> rows = {};
  bool is_pending = false;  // It is queued, or being read.
  int64_t failures = 0;     // Attempts that failed through no fault of the samples.
  std::optional<Error> latest_failure = {};
};

class SliceLoader {
 public:
  using Lock = std::unique_lock<std::mutex>;

  SliceLoader(std::shared_ptr<const Store> store, OpenBlock open);
  ~SliceLoader();  // It does not wait for a read that is stuck.
  SliceLoader(const SliceLoader&) = delete;
  SliceLoader& operator=(const SliceLoader&) = delete;

  // The other functions need it held.
  Lock lock() const;

  // Queues a load that has no rows and is not pending. It begins once `start` is called.
  void request(const std::shared_ptr<Load>& load);
  void withdraw(const std::shared_ptr<Load>& load);

  // Only `threads` and `on_start` are used, and only those of the first call.
  void start(const IoOptions& options);

  // Waits until some load has ended, or at most for kCancelPollInterval.
  void wait(Lock& lock) const;

  // Stops for good, and needs no lock. Those who wait get kCancelled.
  void stop();

 private:
  struct State;

  void drive(const IoOptions& options) const;

  std::shared_ptr<const Store> store_;
  std::shared_ptr<State> state_;  // Each reading thread has a share in it.
  std::thread driver_;            // A store's calls block, so it makes them.
};

// Reads a slice on this thread, opening its block again if the track has passed it. A bad sample's
// error becomes the damage of the rows.
std::shared_ptr<const Rows> read_slice(const FileSystem& files, const OpenBlock& open,
                                       const Slice& slice, Track& track);

}  // namespace feedline
