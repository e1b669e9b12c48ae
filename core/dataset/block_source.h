// A data set that can only be read well in blocks: row groups, or compressed or streamed shards.
#pragma once

#include <mutex>
#include <set>

#include "dataset/block_cache.h"
#include "dataset/bookmarks.h"
#include "dataset/sample_gatherer.h"
#include "dataset/schedule.h"
#include "dataset/source.h"

namespace feedline {

// A kind of file derives from it, and says how to read a block and how to make a batch from rows.
class BlockSource : public Source {
 public:
  // There is at least one sample. With `copy`, it can be read in any order at any size.
  BlockSource(Blocks blocks, std::shared_ptr<const Store> store, OpenBlock open,
              CopyRows copy = nullptr);

  int64_t size() const final { return blocks_->size(); }
  const Blocks& blocks() const { return *blocks_; }

  // The order that suits it, for a reader's arguments.
  std::unique_ptr<const BlockOrder> make_order(const Args& args) const;

  // Reads a step of that order, and reads ahead. If `indices` are not the step's, it calls `read`.
  void read_step(RunContext& context, const BlockOrder& order, const Step& step,
                 std::span<const int64_t> indices) const;

  // Says, while the pipeline is built, that the order will be another. False if that cannot be.
  bool prepare_other_order() const;

  // For any other order. If the blocks fit the window, they stay in memory.
  void read(RunContext& context, std::span<const int64_t> indices) const final;
  int64_t samples_ahead() const final;
  void expect(std::span<const int64_t> indices, bool starts_over) const final;

  // Null if its blocks need none.
  virtual Bookmarks* bookmarks() const { return nullptr; }

 protected:
  // For messages, such as "the shard 'a.tar'".
  virtual std::string name_of_block(int64_t block) const = 0;

  // A sample's origin, if its row knows a better one than its index does.
  virtual std::string name_of_row(int64_t index, const BlockRow& /*row*/) const {
    return name_of(index);
  }

  // As `read`. The row of a sample that has failed must not be looked at.
  virtual void make_outputs(RunContext& context, std::span<const int64_t> indices,
                            std::span<const BlockRow> rows) const = 0;

 private:
  void gather(RunContext& context, std::span<const int64_t> indices) const;
  void deliver(RunContext& context, std::span<const int64_t> indices,
               std::span<const BlockRow> rows) const;
  void warn(const RunContext& context, const std::string& topic, int64_t block,
            const std::string& text) const;

  std::shared_ptr<const Blocks> blocks_;
  std::shared_ptr<const Store> store_;
  OpenBlock open_;
  mutable BlockCache cache_;
  std::unique_ptr<SampleGatherer> gatherer_;  // Null if all fits the window, or without `copy`.
  mutable std::atomic<bool> has_other_order_ = false;
  mutable std::mutex mutex_;
  mutable std::map<int64_t, std::shared_ptr<const Rows>> whole_blocks_;  // Those of `read`.
  mutable std::map<std::string, std::set<int64_t>> warned_of_;           // Blocks, by topic.
};

}  // namespace feedline
