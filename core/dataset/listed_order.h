// The indices that a program has given for one epoch, as from a sampler of its own.
#pragma once

#include <map>
#include <vector>

#include "dataset/order.h"

namespace feedline {

class ListedOrder final : public Order {
 public:
  // The options are those of fdl_pipeline_set_indices. `batch_size` is the pipeline's.
  static std::shared_ptr<const ListedOrder> make(std::vector<int64_t> indices, const Args& options,
                                                 int64_t batch_size);

  ListedOrder(std::vector<int64_t> indices, const std::vector<int64_t>& batch_sizes,
              std::optional<Rank> owner);

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override;
  bool depends_on_seed() const override { return false; }
  bool same_as(const Order& other) const override;
  std::string layout() const override { return layout_; }
  int64_t num_batches() const override;
  Positions batch_at(int64_t seed, int64_t epoch, int64_t batch) const override;
  std::optional<Rank> owner() const override { return owner_; }

  // Throws for an index that a data set of this size does not have. `reader` names it.
  void check_indices(int64_t data_set_size, const std::string& reader) const;

 private:
  int64_t num_owners() const { return owner_ ? owner_->count : 1; }

  std::vector<int64_t> indices_;
  std::vector<int64_t> batch_starts_;  // And the end. Empty if no sizes were given.
  std::optional<Rank> owner_;
  int64_t lowest_;
  int64_t highest_;
  std::string layout_;
};

// By epoch.
using ListedOrders = std::map<int64_t, std::shared_ptr<const ListedOrder>>;

}  // namespace feedline
