#include "dataset/schedule.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/host_device.h"
#include "dataset/order.h"

namespace feedline {
namespace {

// The rank's batch in the step that follows `dealt` batches. If too few are left for all ranks,
// they share them where the order allows that, as a model seldom takes an empty batch well.
Positions batch_of_rank(const Share& share, int64_t seed, int64_t epoch, int64_t dealt) {
  const Order& order = *share.order;
  const int64_t left = std::min(order.num_batches() - dealt, share.num_ranks);
  if (!order.may_split_batches()) {
    return share.rank < left ? order.batch_at(seed, epoch, dealt + share.rank) : Positions();
  }
  const int64_t which = share.rank % left;
  return order.batch_at(seed, epoch, dealt + which)
      .part(share.rank / left, div_up(share.num_ranks - which, left));
}

}  // namespace

int64_t Share::steps(int64_t dealt) const {
  const int64_t batches = order->num_batches();
  const int64_t per_step = batches > 0 ? num_ranks : batch_size * num_ranks;
  const int64_t left = std::max<int64_t>((batches > 0 ? batches : order->size()) - dealt, 0);
  return last_batch == LastBatch::kDrop ? left / per_step : div_up(left, per_step);
}

int64_t Share::samples(int64_t seed, int64_t epoch) const {
  const int64_t count = steps();
  if (order->num_batches() == 0) {
    return std::min(div_up(order->size() - rank, num_ranks), count * batch_size);
  }
  if (num_ranks == 1 || order->owner()) return order->size() / num_ranks;
  int64_t samples = 0;
  for (int64_t step = 0; step < count; ++step) {
    samples += batch_of_rank(*this, seed, epoch, step * num_ranks).count;
  }
  return samples;
}

Schedule::Schedule(int64_t batch_size, bool pad, SharesByEpoch shares, Seeds seeds)
    : batch_size_(batch_size),
      pad_(pad),
      by_epoch_(std::make_shared<SharesByEpoch>(std::move(shares))),
      seeds_(seeds) {
  begin_epoch(0);
}

void Schedule::check_has_indices() const {
  if (!lacks_indices()) return;
  fail(Status::kNoData, "the indices of epoch ", position_.epoch,
       " have not been set, which a pipeline with external_order=true needs for each epoch, and "
       "after each restore");
}

const Share* Schedule::share_in(int64_t epoch) const {
  if (!by_epoch_) return share_ ? &*share_ : nullptr;
  const auto after = by_epoch_->upper_bound(epoch);
  return after == by_epoch_->begin() ? nullptr : &std::prev(after)->second;
}

bool Schedule::deals_batches() const { return share_ && share_->order->num_batches() > 0; }

void Schedule::begin_epoch(int64_t epoch) {
  position_ = {epoch};
  batches_dealt_ = own_samples_ = 0;
  if (!by_epoch_) return;
  const auto found = by_epoch_->find(epoch);
  share_ = found == by_epoch_->end() ? std::nullopt : std::optional(found->second);
}

// The batch is the `rank`-th of its step.
void Schedule::pass_batch(int64_t rank) {
  const Positions batch = share_->order->batch_at(seeds_.shuffle, position_.epoch, batches_dealt_);
  ++batches_dealt_;
  position_.offset += batch.count;
  if (rank == share_->rank) own_samples_ += batch.count;
}

// The offset after the next step, if the order has no batches of its own.
int64_t Schedule::end_of_step(std::optional<Fed> fed) const {
  if (!share_) return position_.offset + (fed ? fed->size : batch_size_);
  return std::min(position_.offset + batch_size_ * share_->num_ranks, share_->order->size());
}

void Schedule::fill_with_positions(Step& step, std::optional<Fed> fed) const {
  const int64_t first = position_.offset + (share_ ? share_->rank : 0);
  const int64_t stride = share_ ? share_->num_ranks : 1;
  const int64_t end = end_of_step(fed);
  step.first_sample = position_.offset / stride;
  step.samples.reserve(batch_size_);
  for (int64_t p = first; p < end; p += stride) step.samples.push_back(p);
  if (pad_) step.padded_size = share_ ? batch_size_ : end - first;
  step.only_padding = pad_ && share_ && step.samples.empty();
  if (step.only_padding) step.samples.push_back(end - 1);
}

// Such a batch is as large as it is meant to be, so padding only fills one that is empty.
void Schedule::fill_with_batch(Step& step) const {
  Positions batch = batch_of_rank(*share_, seeds_.shuffle, position_.epoch, batches_dealt_);
  step.first_sample = own_samples_;
  step.only_padding = pad_ && batch.count == 0;
  if (step.only_padding) {
    batch = {share_->order->batch_at(seeds_.shuffle, position_.epoch, batches_dealt_).first, 1};
  }
  step.samples.resize(batch.count);
  std::iota(step.samples.begin(), step.samples.end(), batch.first);
  if (pad_) step.padded_size = batch.count;
}

Step Schedule::next(std::optional<Fed> fed) {
  check_has_indices();
  Step step = {.position = position_, .seeds = seeds_, .order = share_ ? share_->order : nullptr};
  deals_batches() ? fill_with_batch(step) : fill_with_positions(step, fed);
  skip(fed);
  step.last_in_epoch = position_.epoch != step.position.epoch;
  return step;
}

void Schedule::skip(std::optional<Fed> fed) {
  check_has_indices();
  const int64_t dealt = deals_batches() ? batches_dealt_ + share_->num_ranks : end_of_step(fed);
  if (share_ ? share_->steps(dealt) == 0 : fed && fed->last) {
    return begin_epoch(position_.epoch + 1);
  }
  ++position_.step;
  if (deals_batches()) {
    for (int64_t rank = 0; rank < share_->num_ranks; ++rank) pass_batch(rank);
  } else {
    position_.offset = dealt;
  }
}

// A rank with batches of its own cannot tell the offset that another has reached, but their steps
// are the same.
void Schedule::move_to_batch(Position position) {
  const bool by_step = share_->order->owner().has_value();
  const int64_t ranks = share_->num_ranks;
  while (batches_dealt_ < share_->order->num_batches() &&
         (by_step ? batches_dealt_ / ranks < position.step : position_.offset < position.offset)) {
    pass_batch(batches_dealt_ % ranks);
  }
}

void Schedule::move_to(Position position) {
  begin_epoch(position.epoch);
  if (deals_batches()) {
    move_to_batch(position);
  } else {
    position_ = position;
  }
  if (!share_) return;
  const int64_t left = share_->steps(deals_batches() ? batches_dealt_ : position_.offset);
  position_.step = share_->steps() - left;
  if (left == 0) begin_epoch(position.epoch + 1);
}

void check_epoch(int64_t epoch) {
  require(epoch >= 0 && epoch <= int64_t{1} << 62, "'epoch' is ", epoch, ", expected 0 to 2^62");
}

}  // namespace feedline
