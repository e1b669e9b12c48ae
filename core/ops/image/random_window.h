// The crop window of random area, aspect ratio and position that image classifiers train on.
#pragma once

#include <vector>

#include "op/run_context.h"

namespace feedline {

class RandomWindow {
 public:
  // random_area, random_aspect_ratio and num_attempts.
  static std::vector<ArgSpec> args();
  static void check(const GivenArgs& given);

  explicit RandomWindow(const RunContext& ctx);

  // For an image that is not empty. Asked again, it gives the same window.
  Rect operator()(int64_t sample, int64_t height, int64_t width) const;

 private:
  const RunContext& ctx_;
  Numbers area_;
  Numbers ratio_;
  int64_t attempts_;
};

}  // namespace feedline
