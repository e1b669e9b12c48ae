// Counting the samples that on_error=skip leaves out, so that they are not lost in silence.
#pragma once

#include <optional>

#include "base/warnings.h"
#include "exec/outputs.h"

namespace feedline {

// It counts steps as they are delivered, so nothing depends on how far the lanes have got.
class SkipTally {
 public:
  SkipTally(int64_t max_skipped, Warnings& warnings)
      : max_skipped_(max_skipped), warnings_(warnings) {}

  // Throws if the step must not be delivered: its epoch has now skipped more than it may, or it
  // ends an epoch of a reader in which nothing could be read. `outputs` is null if it failed.
  void count(const Step& step, const Outputs* outputs, bool has_reader);

  // The pipeline has moved, so the epoch under way ends here.
  void end_epoch();

 private:
  struct Epoch {
    int64_t number = 0;
    bool from_start = false;
    int64_t samples = 0;
    int64_t skipped = 0;
    std::optional<Error> latest_cause = {};
  };

  int64_t max_skipped_;
  Warnings& warnings_;
  std::optional<Epoch> epoch_;  // Empty before its first step.
};

}  // namespace feedline
