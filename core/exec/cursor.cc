#include "exec/cursor.h"

#include <utility>

#include "base/error.h"
#include "dataset/block_order.h"

namespace feedline {
namespace {

// Whether the first release had such an order. Its checkpoints have no mark.
bool may_be_unmarked(const Order& order) {
  return order.num_batches() == 0 && dynamic_cast<const BlockOrder*>(&order) == nullptr;
}

}  // namespace

void Cursor::move_to(Position position, const Readers& readers) {
  schedule_ = readers.schedule(restored_seeds_, listed_);
  schedule_.move_to(position);
  known_length_.reset();
}

void Cursor::move_to_epoch(int64_t epoch, int64_t epoch_now, const Readers& readers) {
  std::erase_if(listed_, [&](const auto& entry) {
    const int64_t number = entry.first;
    return number < epoch || number < epoch_now || (number == epoch_now && number != epoch);
  });
  awaited_.reset();
  if (unchecked_) unchecked_->checkpoint.position = {epoch};
  move_to({epoch}, readers);
}

// ---- A program's indices ----

bool Cursor::set_indices(int64_t epoch, std::shared_ptr<const ListedOrder> order, Position now,
                         const Readers& readers) {
  require(epoch >= now.epoch, "the pipeline is in epoch ", now.epoch,
          " already; move it to that epoch first");
  const auto earlier = listed_.find(epoch);
  const bool replaces = earlier != listed_.end();
  if (replaces && earlier->second->same_as(*order)) return false;
  if (epoch == now.epoch) {
    if (awaited_) check_order(*awaited_, mark_of(order.get()));
    require(!replaces || now.offset == 0, "they differ from those that its first ", now.step,
            " steps have used; move to the epoch's start first");
  }
  ListedOrders listed(listed_.lower_bound(now.epoch), listed_.end());
  listed.insert_or_assign(epoch, std::move(order));
  Schedule schedule = readers.schedule(restored_seeds_, listed);
  schedule.move_to(replaces ? now : schedule_.position());

  schedule_ = std::move(schedule);
  listed_.swap(listed);
  if (epoch == now.epoch) awaited_.reset();
  return replaces;
}

void Cursor::check_indices(const Readers& readers, Warnings& warnings) const {
  for (const auto& [epoch, order] : listed_) {
    try {
      readers.check_listed(order, warnings);
    } catch (const Error& error) {
      throw error.within(cat("the indices of epoch ", epoch));
    }
  }
}

// ---- Asking ----

Cursor::Length Cursor::length_of(int64_t epoch) {
  const Share* share = schedule_.share_in(epoch);
  if (share == nullptr) return {};
  if (!known_length_ || known_length_->order != share->order || known_length_->epoch != epoch) {
    const Length length = {share->steps(), share->samples(schedule_.seeds().shuffle, epoch)};
    known_length_ = {share->order, epoch, length};
  }
  return known_length_->length;
}

OrderMark Cursor::mark_in(int64_t epoch) const {
  if (awaited_) return *awaited_;
  const Share* share = schedule_.share_in(epoch);
  if (share == nullptr && unchecked_) return unchecked_->checkpoint.order;
  return mark_of(share != nullptr ? share->order.get() : nullptr);
}

// ---- Restoring ----

void Cursor::check_suits(const Checkpoint& checkpoint, const Description& description) {
  description.check_identity(checkpoint.identity);
  if (checkpoint.position.offset == 0 || description.readers.has_external_order()) return;
  const Schedule schedule = description.readers.schedule();
  const Share* share = schedule.share_in(checkpoint.position.epoch);
  const Order* order = share != nullptr ? share->order.get() : nullptr;
  if (order != nullptr && checkpoint.order.layout.empty() && may_be_unmarked(*order)) return;
  check_order(checkpoint.order, mark_of(order));
  if (order == nullptr) return;
  require(checkpoint.position.offset <= order->size(), "checkpoint: 'offset' is ",
          checkpoint.position.offset, ", past the data set's ", order->size(), " samples");
}

void Cursor::restore(const Checkpoint& checkpoint, const Description& description, Position now) {
  if (!description.complete) {
    unchecked_ = {checkpoint, unchecked_ ? unchecked_->position_before : now};
  }
  awaited_.reset();
  if (description.readers.has_external_order() && checkpoint.position.offset > 0) {
    awaited_ = checkpoint.order;
  }
  listed_.clear();
  restored_seeds_ = checkpoint.seeds;
  move_to(checkpoint.position, description.readers);
}

void Cursor::check_restored(const Description& description) {
  const std::optional<Unchecked> restored = std::exchange(unchecked_, std::nullopt);
  if (!restored) return;
  try {
    check_suits(restored->checkpoint, description);
  } catch (const Error&) {
    restored_seeds_.reset();
    move_to(restored->position_before, description.readers);
    throw;
  }
}

std::optional<Identity> Cursor::unchecked_identity() const {
  return unchecked_ ? std::optional(unchecked_->checkpoint.identity) : std::nullopt;
}

}  // namespace feedline
