#include "exec/skip_tally.h"

#include <utility>

namespace feedline {

void SkipTally::count(const Step& step, const Outputs* outputs, bool has_reader) {
  if (epoch_ && epoch_->number != step.position.epoch) end_epoch();
  if (!epoch_) epoch_ = Epoch{step.position.epoch, step.position.offset == 0};
  const bool skips = outputs != nullptr && !outputs->skipped.empty();
  if (outputs != nullptr && !step.only_padding) epoch_->samples += std::ssize(step.samples);
  if (skips) {
    epoch_->skipped += std::ssize(outputs->skipped);
    epoch_->latest_cause = outputs->skipped.back().cause;
    warnings_.add("first skip", cat("on_error=skip has left out a first sample, and will count the "
                                    "others at the end of each epoch: ",
                                    outputs->skipped.front().cause.what()));
  }
  const Epoch epoch = *epoch_;
  if (step.last_in_epoch) end_epoch();
  if (outputs == nullptr || !epoch.latest_cause) return;

  const Error& cause = *epoch.latest_cause;
  if (skips && epoch.skipped > max_skipped_) {
    fail(cause.status(), "epoch ", epoch.number, " has ", epoch.skipped,
         " bad samples so far, but max_skipped is ", max_skipped_, "; the latest: ", cause.what());
  }
  if (step.last_in_epoch && has_reader && epoch.from_start && epoch.skipped == epoch.samples) {
    fail(cause.status(), "none of the ", epoch.samples, " samples of epoch ", epoch.number,
         " could be read; the last: ", cause.what());
  }
}

void SkipTally::end_epoch() {
  const std::optional<Epoch> epoch = std::exchange(epoch_, std::nullopt);
  if (!epoch || epoch->skipped == 0) return;
  // The same bad files in every epoch are one matter. Another count is news.
  warnings_.add(cat("skipped ", epoch->skipped),
                cat("on_error=skip left out ", epoch->skipped, " of ", epoch->samples,
                    " samples in epoch ", epoch->number));
}

}  // namespace feedline
