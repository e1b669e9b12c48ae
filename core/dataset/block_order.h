// The order of a data set whose samples lie in blocks. block_plan.h says how it comes about.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "dataset/block_plan.h"
#include "dataset/order.h"

namespace feedline {

// The positions that Schedule deals to a rank all fall in that rank's own blocks. So unlike other
// orders it depends on the number of ranks.
class BlockOrder final : public Order {
 public:
  BlockOrder(std::shared_ptr<const Blocks> blocks, bool shuffles, bool sticks, int64_t rank,
             int64_t num_ranks);

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override;
  bool depends_on_seed() const override { return shuffles_; }
  bool same_as(const Order& other) const override;
  std::string layout() const override;

  const Blocks& blocks() const { return *blocks_; }
  int64_t rank() const { return rank_; }
  int64_t num_ranks() const { return num_ranks_; }

  // Making a plan goes through all the blocks, so those of the latest few epochs are kept.
  std::shared_ptr<const BlockPlan> plan(int64_t seed, int64_t epoch, int64_t rank) const;

 private:
  struct Epoch {
    int64_t seed;
    int64_t number;
    std::map<int64_t, std::shared_ptr<const BlockPlan>> plans = {};  // By rank.
  };

  std::shared_ptr<const Blocks> blocks_;
  bool shuffles_;
  bool sticks_;
  int64_t rank_;
  int64_t num_ranks_;
  mutable std::mutex mutex_;
  mutable std::deque<Epoch> epochs_;
};

}  // namespace feedline
