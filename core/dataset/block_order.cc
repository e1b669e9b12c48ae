#include "dataset/block_order.h"

#include <algorithm>

#include "base/error.h"
#include "base/fingerprint.h"

namespace feedline {
namespace {

constexpr size_t kEpochsKept = 4;

}  // namespace

BlockOrder::BlockOrder(std::shared_ptr<const Blocks> blocks, bool shuffles, bool sticks,
                       int64_t rank, int64_t num_ranks)
    : Order(blocks->size()),
      blocks_(std::move(blocks)),
      shuffles_(shuffles),
      sticks_(sticks),
      rank_(rank),
      num_ranks_(num_ranks) {}

int64_t BlockOrder::index_at(int64_t seed, int64_t epoch, int64_t position) const {
  const Stretch::Place place =
      plan(seed, epoch, position % num_ranks_)->place_of(position / num_ranks_).in_set;
  return blocks_->starts[place.block] + place.in_block;
}

bool BlockOrder::same_as(const Order& other) const {
  const auto* order = dynamic_cast<const BlockOrder*>(&other);
  return order != nullptr && shuffles_ == order->shuffles_ && sticks_ == order->sticks_ &&
         *blocks_ == *order->blocks_;
}

std::string BlockOrder::layout() const {
  Fingerprint hash;
  for (const int64_t start : blocks_->starts) hash.add(start);
  for (const int64_t start : blocks_->set_starts) hash.add(start);
  std::string text = cat(blocks_->num_blocks(), " blocks (", std::hex, hash.value(), std::dec,
                         ") read with num_shards=", num_ranks_);
  if (sticks_) text += ", stick_to_shard";
  if (shuffles_) text += cat(", shuffle_window=", blocks_->window);
  if (shuffles_ && blocks_->interleave > 0) text += cat(", interleave=", blocks_->interleave);
  if (blocks_->proportions.size() > 1) {
    text += cat(", proportions=[", join(blocks_->proportions), "]");
  }
  return text;
}

std::shared_ptr<const BlockPlan> BlockOrder::plan(int64_t seed, int64_t epoch, int64_t rank) const {
  const std::scoped_lock lock(mutex_);
  auto kept = std::ranges::find_if(
      epochs_, [&](const Epoch& other) { return other.seed == seed && other.number == epoch; });
  if (kept == epochs_.end()) {
    if (epochs_.size() == kEpochsKept) epochs_.pop_back();
    epochs_.push_front({seed, epoch});
    kept = epochs_.begin();
  }
  std::shared_ptr<const BlockPlan>& plan = kept->plans[rank];
  if (!plan) {
    plan = std::make_shared<BlockPlan>(*blocks_,
                                       PlanKey{seed, epoch, rank, num_ranks_, shuffles_, sticks_});
  }
  return plan;
}

}  // namespace feedline
