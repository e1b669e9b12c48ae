#include "dataset/schedule.h"

#include <algorithm>

#include "base/error.h"
#include "base/host_device.h"

namespace feedline {

int64_t Share::steps(int64_t offset) const {
  const int64_t per_step = batch_size * num_ranks;
  const int64_t left = std::max<int64_t>(epoch_size - offset, 0);
  return last_batch == LastBatch::kDrop ? left / per_step : div_up(left, per_step);
}

int64_t Share::samples() const {
  return std::min(div_up(epoch_size - rank, num_ranks), steps() * batch_size);
}

// The offset after the next step.
int64_t Schedule::end_of_step(std::optional<Fed> fed) const {
  if (!share_) return position_.offset + (fed ? fed->size : batch_size_);
  return std::min(position_.offset + batch_size_ * share_->num_ranks, share_->epoch_size);
}

bool Schedule::is_last_in_epoch(std::optional<Fed> fed) const {
  return share_ ? share_->steps(end_of_step(fed)) == 0 : fed && fed->last;
}

Step Schedule::next(std::optional<Fed> fed) {
  Step step = {.position = position_, .seeds = seeds_, .last_in_epoch = is_last_in_epoch(fed)};
  const int64_t first = position_.offset + (share_ ? share_->rank : 0);
  const int64_t stride = share_ ? share_->num_ranks : 1;
  const int64_t end = end_of_step(fed);
  step.samples.reserve(batch_size_);
  for (int64_t p = first; p < end; p += stride) step.samples.push_back(p);
  if (pad_) step.padded_size = share_ ? batch_size_ : end - first;
  step.only_padding = pad_ && share_ && step.samples.empty();
  if (step.only_padding) step.samples.push_back(end - 1);
  skip(fed);
  return step;
}

void Schedule::skip(std::optional<Fed> fed) {
  position_ = is_last_in_epoch(fed)
                  ? Position{position_.epoch + 1}
                  : Position{position_.epoch, position_.step + 1, end_of_step(fed)};
}

void Schedule::move_to(Position position) {
  if (share_) {
    const int64_t left = share_->steps(position.offset);
    position.step = share_->steps() - left;
    if (left == 0) position = {position.epoch + 1};
  }
  position_ = position;
}

void check_epoch(int64_t epoch) {
  require(epoch >= 0 && epoch <= int64_t{1} << 62, "'epoch' is ", epoch, ", expected 0 to 2^62");
}

}  // namespace feedline
