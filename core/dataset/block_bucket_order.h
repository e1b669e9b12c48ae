// Length buckets for a data set in blocks that is larger than its window.
#pragma once

#include <deque>
#include <mutex>

#include "dataset/blocks.h"
#include "dataset/bucket_order.h"

namespace feedline {

// It has the buckets and the batch sizes of a BucketOrder. That one fills a batch from all over the
// data set, which would read each block many times. Here the samples pass by as they would without
// buckets, each joins its bucket's next batch, and the batches come in the order in which they
// fill. Each rank takes one stretch of them. Stored checkpoints rely on all this.
class BlockBucketOrder final : public Order {
 public:
  BlockBucketOrder(std::unique_ptr<const BucketOrder> buckets, Blocks blocks, int64_t num_ranks);

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override;
  bool depends_on_seed() const override { return buckets_->depends_on_seed(); }
  bool same_as(const Order& other) const override { return layout() == other.layout(); }
  std::string layout() const override { return layout_; }
  int64_t num_batches() const override { return buckets_->num_batches(); }
  Positions batch_at(int64_t seed, int64_t epoch, int64_t batch) const override;
  bool may_split_batches() const override { return true; }

 private:
  struct Epoch {
    int64_t seed;
    int64_t number;
    std::vector<int64_t> indices = {};  // By position, and so bucket by bucket.
    std::vector<Positions> batches = {};
  };

  Epoch make_epoch(int64_t seed, int64_t number) const;
  std::shared_ptr<const Epoch> epoch_for(int64_t seed, int64_t number) const;

  std::unique_ptr<const BucketOrder> buckets_;
  Blocks blocks_;
  int64_t num_ranks_;
  std::string layout_;
  mutable std::mutex mutex_;
  mutable std::deque<std::shared_ptr<const Epoch>> epochs_;  // Making one goes through all samples.
};

}  // namespace feedline
