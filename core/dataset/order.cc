#include "dataset/order.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <typeinfo>

#include "base/error.h"
#include "dataset/permutation.h"

namespace feedline {
namespace {

class SequentialOrder : public Order {
 public:
  using Order::Order;

  int64_t index_at(int64_t /*seed*/, int64_t /*epoch*/, int64_t position) const override {
    return position;
  }
  bool depends_on_seed() const override { return false; }
  std::string layout() const override { return "a reader's sequence"; }
};

// A new permutation for each epoch.
class ShuffledOrder : public Order {
 public:
  using Order::Order;

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override {
    return permuted(random_key(seed, kShuffleOrdinal, epoch), size(), position);
  }
  bool depends_on_seed() const override { return true; }
  std::string layout() const override { return "a reader's shuffle"; }
};

// Draws with replacement, in proportion to a weight for each sample.
class WeightedOrder : public Order {
 public:
  WeightedOrder(const Value::Floats& weights, int64_t size) : Order(size) {
    require(std::ssize(weights) == size, "argument 'weights' has ", weights.size(),
            " values, expected one for each of the ", size, " samples");
    std::partial_sum(weights.begin(), weights.end(), std::back_inserter(running_sums_));
    require(std::isnormal(running_sums_.back()), "argument 'weights' adds up to ",
            running_sums_.back(), ", expected a positive sum");
  }

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override {
    const uint64_t key = random_key(seed, kShuffleOrdinal, epoch);
    const double point = Random(key, position).uniform() * running_sums_.back();
    return std::ranges::upper_bound(running_sums_, point) - running_sums_.begin();
  }
  bool depends_on_seed() const override { return true; }

  // Other weights may take over in mid-epoch, as no draw depends on the earlier ones.
  std::string layout() const override { return "a reader's draws by weight"; }

  bool same_as(const Order& other) const override {
    const auto* weighted = dynamic_cast<const WeightedOrder*>(&other);
    return weighted != nullptr && running_sums_ == weighted->running_sums_;
  }

 private:
  std::vector<double> running_sums_;
};

// Draws with replacement, every sample as often as any other.
class UniformOrder : public Order {
 public:
  using Order::Order;

  int64_t index_at(int64_t seed, int64_t epoch, int64_t position) const override {
    return Random(random_key(seed, kShuffleOrdinal, epoch), position).below(size());
  }
  bool depends_on_seed() const override { return true; }
};

}  // namespace

bool Order::same_as(const Order& other) const {
  return typeid(*this) == typeid(other) && size_ == other.size_;
}

std::unique_ptr<const Order> make_order(const Args& args, int64_t data_set_size) {
  if (args.has("weights")) {
    return std::make_unique<WeightedOrder>(args.floats("weights"), data_set_size);
  }
  if (args.flag("independent")) return std::make_unique<UniformOrder>(data_set_size);
  if (args.flag("random_shuffle") || args.flag("shuffle_after_epoch")) {
    return std::make_unique<ShuffledOrder>(data_set_size);
  }
  return std::make_unique<SequentialOrder>(data_set_size);
}

}  // namespace feedline
