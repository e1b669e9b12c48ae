#include "dataset/kept_shards_order.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "dataset/permutation.h"

namespace feedline {
namespace {

// No epoch has this number, so the permutation that makes the shards has a key of its own.
constexpr int64_t kEveryEpoch = -1;

}  // namespace

KeptShardsOrder::KeptShardsOrder(int64_t size, int64_t num_shards, bool shuffles)
    : Order(size), shards_(num_shards), shuffles_(shuffles) {
  std::iota(shards_.begin(), shards_.end(), 0);
  std::ranges::stable_partition(
      shards_, [&](int64_t shard) { return run_of(shard).count > size / num_shards; });
}

Positions KeptShardsOrder::run_of(int64_t shard) const {
  const auto start_of = [&](int64_t number) {
    return static_cast<int64_t>(__int128{size()} * number / std::ssize(shards_));
  };
  return {start_of(shard), start_of(shard + 1) - start_of(shard)};
}

int64_t KeptShardsOrder::turn_of(int64_t shard) const {
  return std::ranges::find(shards_, shard) - shards_.begin();
}

// Stored checkpoints rely on these keys.
int64_t KeptShardsOrder::index_at(int64_t seed, int64_t epoch, int64_t position) const {
  const Positions run = run_of(shards_[position % std::ssize(shards_)]);
  const int64_t offset = position / std::ssize(shards_);
  if (!shuffles_) return run.first + offset;
  const auto key_of_epoch = static_cast<int64_t>(random_key(seed, kShuffleOrdinal, epoch));
  const uint64_t key_of_run = random_key(key_of_epoch, kShuffleOrdinal, run.first);
  return permuted(random_key(seed, kShuffleOrdinal, kEveryEpoch), size(),
                  run.first + permuted(key_of_run, run.count, offset));
}

bool KeptShardsOrder::same_as(const Order& other) const {
  return Order::same_as(other) && layout() == other.layout();
}

std::string KeptShardsOrder::layout() const {
  return cat(shards_.size(), shuffles_ ? " shuffled" : "", " shards with stick_to_shard");
}

}  // namespace feedline
