// Batches of samples with similar lengths, so that padding them wastes little.
#pragma once

#include <span>
#include <vector>

#include "dataset/order.h"

namespace feedline {

// The samples are sorted by length and cut into buckets once. Each bucket is cut into the fewest
// batches that the limits allow, of even sizes. An epoch permutes the samples within each bucket,
// and the batches among all buckets. So every epoch has the same number of batches, whatever the
// number of ranks, and none of them needs any preparing.
class BucketOrder final : public Order {
 public:
  // `lengths` are finite and not negative. A batch's samples, padded to its longest, have at most
  // `max_batch_length`, unless it has only one. Without `shuffles`, the longest samples come first.
  BucketOrder(std::span<const double> lengths, int64_t batch_size, double max_batch_length,
              bool shuffles);

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override;
  bool depends_on_seed() const override { return shuffles_; }
  bool same_as(const Order& other) const override { return layout() == other.layout(); }
  std::string layout() const override { return layout_; }
  int64_t num_batches() const override { return buckets_.back().first_batch; }
  Positions batch_at(int64_t seed, int64_t epoch, int64_t batch) const override;
  bool may_split_batches() const override { return true; }

  // The positions of each bucket, which are the same in every epoch.
  std::vector<Positions> bucket_positions() const;

 private:
  struct Bucket {
    int64_t first_position;
    int64_t first_batch;
  };

  std::vector<int64_t> longest_first_;  // The samples' indices.
  std::vector<Bucket> buckets_;         // And one more, for the ends.
  bool shuffles_;
  std::string layout_;
};

}  // namespace feedline
