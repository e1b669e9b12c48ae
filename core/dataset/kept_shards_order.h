// The order of a reader with `stick_to_shard`, in which each rank has the same samples every epoch.
#pragma once

#include <vector>

#include "dataset/order.h"

namespace feedline {

// Shard r of n is the run of samples from size * r / n on. Under a shuffle those are runs of one
// permutation, so that no shard holds just a few classes, and each is permuted anew in each epoch.
class KeptShardsOrder final : public Order {
 public:
  KeptShardsOrder(int64_t size, int64_t num_shards, bool shuffles);

  // The rank whose positions Schedule has to deal to this shard.
  int64_t turn_of(int64_t shard) const;

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override;
  bool depends_on_seed() const override { return shuffles_; }
  bool same_as(const Order& other) const override;
  std::string layout() const override;

 private:
  Positions run_of(int64_t shard) const;

  // The longer ones come first, since Schedule deals the last positions to the first ranks.
  std::vector<int64_t> shards_;
  bool shuffles_;
};

}  // namespace feedline
