#include "dataset/block_bucket_order.h"

#include <algorithm>

#include "dataset/block_order.h"

namespace feedline {
namespace {

constexpr size_t kEpochsKept = 3;

}  // namespace

BlockBucketOrder::BlockBucketOrder(std::unique_ptr<const BucketOrder> buckets, Blocks blocks,
                                   int64_t num_ranks)
    : Order(buckets->size()),
      buckets_(std::move(buckets)),
      blocks_(std::move(blocks)),
      num_ranks_(num_ranks) {
  const BlockOrder plain(std::make_shared<Blocks>(blocks_), buckets_->depends_on_seed(),
                         /*sticks=*/false, 0, num_ranks);
  layout_ = buckets_->layout() + ", from " + plain.layout();
  // Waiting for their batches spreads a block's samples further, and all should lie within the
  // window that is known ahead.
  blocks_.window = std::max<int64_t>(blocks_.window / 2, 1);
}

BlockBucketOrder::Epoch BlockBucketOrder::make_epoch(int64_t seed, int64_t number) const {
  const BlockPlan plan(blocks_, {.seed = seed, .epoch = number, .shuffles = depends_on_seed()});
  std::vector<int64_t> turn_of(size());  // When each sample passes by.
  for (int64_t turn = 0; turn < size(); ++turn) {
    const Stretch::Place place = plan.place_of(turn).in_set;
    turn_of[blocks_.starts[place.block] + place.in_block] = turn;
  }

  Epoch epoch = {seed, number};
  epoch.indices.reserve(size());
  for (int64_t position = 0; position < size(); ++position) {
    epoch.indices.push_back(buckets_->index_at(seed, number, position));
  }
  for (const Positions& bucket : buckets_->bucket_positions()) {
    std::ranges::sort(std::span(epoch.indices).subspan(bucket.first, bucket.count), {},
                      [&](int64_t index) { return turn_of[index]; });
  }

  epoch.batches.reserve(num_batches());
  for (int64_t batch = 0; batch < num_batches(); ++batch) {
    epoch.batches.push_back(buckets_->batch_at(seed, number, batch));
  }
  std::ranges::sort(epoch.batches, {}, [&](const Positions& batch) {
    return turn_of[epoch.indices[batch.first + batch.count / 2]];
  });
  return epoch;
}

auto BlockBucketOrder::epoch_for(int64_t seed, int64_t number) const
    -> std::shared_ptr<const Epoch> {
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<const Epoch>& epoch : epochs_) {
    if (epoch->seed == seed && epoch->number == number) return epoch;
  }
  if (epochs_.size() == kEpochsKept) epochs_.pop_front();
  return epochs_.emplace_back(std::make_shared<Epoch>(make_epoch(seed, number)));
}

int64_t BlockBucketOrder::index_at(int64_t seed, int64_t epoch, int64_t position) const {
  return epoch_for(seed, epoch)->indices[position];
}

Positions BlockBucketOrder::batch_at(int64_t seed, int64_t epoch, int64_t batch) const {
  const Positions stretch = Positions{0, num_batches()}.part(batch % num_ranks_, num_ranks_);
  return epoch_for(seed, epoch)->batches[stretch.first + batch / num_ranks_];
}

}  // namespace feedline
