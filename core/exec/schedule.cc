#include "exec/schedule.h"

#include <algorithm>

#include "base/host_device.h"

namespace feedline {

int64_t Shard::steps() const {
  const int64_t per_step = batch_size * count;
  return last_batch == LastBatch::kDrop ? data_set_size / per_step
                                        : div_up(data_set_size, per_step);
}

int64_t Shard::samples() const {
  return std::min(div_up(data_set_size - id, count), steps() * batch_size);
}

Schedule::Schedule(const Options& options, const std::optional<Shard>& shard)
    : options_(options), shard_(shard) {}

Step Schedule::next(std::optional<Fed> fed) {
  Step step = {.position = position_};
  const int64_t size = fed && !shard_ ? fed->size : options_.batch_size;
  const bool pad = options_.last_batch == LastBatch::kPad;
  if (pad) step.padded_size = size;
  if (shard_) {
    const int64_t end = std::min(offset_ + size * shard_->count, shard_->data_set_size);
    for (int64_t p = offset_ + shard_->id; p < end; p += shard_->count) step.samples.push_back(p);
    step.only_padding = pad && step.samples.empty();
    if (step.only_padding) step.samples.push_back(end - 1);
    step.last_in_epoch = position_.step + 1 == shard_->steps();
    offset_ = end;
  } else {
    for (int64_t i = 0; i < size; ++i) step.samples.push_back(offset_++);
    step.last_in_epoch = fed && fed->last;
  }
  ++position_.step;
  if (step.last_in_epoch) start_epoch(position_.epoch + 1);
  return step;
}

void Schedule::start_epoch(int64_t epoch) {
  position_ = {epoch, 0};
  offset_ = 0;
}

}  // namespace feedline
