// Reads a data set in blocks in an order that is not its own, such as a sampler's.
//
// A block can only be read whole, and a step may need one for each of its samples. But the order is
// known a window ahead. So whenever a block is read, all of its samples that are expected are
// copied out of it, and the block is dropped.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <span>

#include "dataset/block_reader.h"
#include "dataset/blocks.h"
#include "io/store.h"

namespace feedline {

// A copy of some of a whole block's rows, as rows from 0 on, which does not keep the others in
// memory. Null if a copy would save nothing. It runs on the threads of a store.
using CopyRows = std::function<std::shared_ptr<const Rows>(int64_t block, const Rows& all,
                                                           std::span<const int64_t> rows)>;

// What it holds never changes a result. Any number of threads may use it.
class SampleGatherer {
 public:
  SampleGatherer(std::shared_ptr<const Blocks> blocks, std::shared_ptr<const Store> store,
                 OpenBlock open, CopyRows copy);

  // As Source::expect. It keeps the last two windows of them: those to come, and those of the steps
  // that are under way.
  void expect(std::span<const int64_t> indices, bool starts_over);

  // Waits for the samples. The wait heeds `options.cancelled` and the interrupt check.
  std::vector<BlockRow> take(std::span<const int64_t> indices, const IoOptions& options);

  // How many samples have been read for each one that was wanted. It is 1 until that can be told.
  int64_t reads_per_sample() const;

 private:
  struct Expected {
    int64_t times = 0;
    BlockRow row;  // Empty until it has been read.
  };
  using ExpectedByIndex = std::map<int64_t, Expected>;

  // The samples that are wanted of one block.
  struct Job {
    int64_t block;
    std::vector<int64_t> rows;  // Within the block, in order.
    std::vector<BlockRow> results = {};
  };
  using Jobs = std::vector<Job>;

  std::vector<int64_t> fill_in(std::span<const int64_t> indices, std::vector<BlockRow>& rows) const;
  Jobs jobs_for(std::span<const int64_t> missing) const;
  std::shared_ptr<const Jobs> run(Jobs jobs, const IoOptions& options) const;
  void keep(const Jobs& jobs, std::span<const int64_t> indices, std::vector<BlockRow>& rows);

  std::shared_ptr<const Blocks> blocks_;
  std::shared_ptr<const Store> store_;
  OpenBlock open_;
  CopyRows copy_;
  size_t most_jobs_;  // So many blocks fit a window, and are read at once.

  std::timed_mutex reading_;  // One step reads at a time, or several would read the same blocks.
  mutable std::mutex mutex_;  // It guards the rest.
  ExpectedByIndex expected_;
  std::deque<ExpectedByIndex::iterator> in_order_;
  int64_t samples_read_ = 0;
  int64_t samples_wanted_ = 0;
};

}  // namespace feedline
