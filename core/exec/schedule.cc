#include "exec/schedule.h"

#include <algorithm>

#include "base/error.h"
#include "base/host_device.h"

namespace feedline {

int64_t Shard::steps(int64_t offset) const {
  const int64_t per_step = batch_size * count;
  const int64_t left = std::max<int64_t>(data_set_size - offset, 0);
  return last_batch == LastBatch::kDrop ? left / per_step : div_up(left, per_step);
}

int64_t Shard::samples() const {
  return std::min(div_up(data_set_size - id, count), steps() * batch_size);
}

Step Schedule::next(std::optional<Fed> fed) {
  Step step = {.position = position_, .seeds = seeds_};
  const int64_t start = position_.offset;
  int64_t end = start + (fed ? fed->size : batch_size_);
  step.samples.reserve(batch_size_);
  if (shard_) {
    end = std::min(start + batch_size_ * shard_->count, shard_->data_set_size);
    for (int64_t p = start + shard_->id; p < end; p += shard_->count) step.samples.push_back(p);
    if (pad_) {
      step.padded_size = batch_size_;
      step.only_padding = step.samples.empty();
      if (step.only_padding) step.samples.push_back(end - 1);
    }
    step.last_in_epoch = shard_->steps(end) == 0;
  } else {
    for (int64_t p = start; p < end; ++p) step.samples.push_back(p);
    if (pad_) step.padded_size = end - start;
    step.last_in_epoch = fed && fed->last;
  }
  position_ = step.last_in_epoch ? Position{position_.epoch + 1}
                                 : Position{position_.epoch, position_.step + 1, end};
  return step;
}

void Schedule::move_to(Position position) {
  if (shard_) {
    const int64_t left = shard_->steps(position.offset);
    position.step = shard_->steps() - left;
    if (left == 0) position = {position.epoch + 1};
  }
  position_ = position;
}

void check_epoch(int64_t epoch) {
  require(epoch >= 0 && epoch <= int64_t{1} << 62, "'epoch' is ", epoch, ", expected 0 to 2^62");
}

}  // namespace feedline
