// The tables of levels that follow from an image's histogram.
#pragma once

#include "ops/photo/edit.h"

namespace feedline::photo {

constexpr int kLevels = 256;

// Contrast counts the pixels' gray, in the first histogram. The others count each channel.
FDL_HOST_DEVICE inline int histograms_for(Action action) {
  return action == Action::kContrast ? 1 : 3;
}

// What the tables need to know of one histogram, which is not empty.
struct Summary {
  FDL_HOST_DEVICE explicit Summary(const uint32_t* counts) {
    for (int level = 0; level < kLevels; ++level) {
      if (counts[level] == 0) continue;
      if (pixels == 0) darkest = level;
      brightest = level;
      pixels += counts[level];
      sum += uint64_t{counts[level]} * level;
    }
    equalizing_step = (pixels - counts[brightest]) / 255;
  }

  // `darker` is the number of pixels below this level.
  FDL_HOST_DEVICE int map(Step step, int level, uint32_t darker) const {
    if (step.action == Action::kContrast) {
      const uint64_t mean = (2 * sum + pixels) / (uint64_t{2} * pixels);
      return blend(static_cast<int>(mean), level, step.amount);
    }
    if (step.action == Action::kEqualize) {
      if (equalizing_step == 0) return level;
      return static_cast<int>(std::min((darker + equalizing_step / 2) / equalizing_step, 255U));
    }
    if (darkest == brightest) return level;
    const double scale = 255.0 / (brightest - darkest);
    return std::min(std::max(static_cast<int>(level * scale - darkest * scale), 0), 255);
  }

  int darkest = 0;
  int brightest = 0;
  uint32_t pixels = 0;
  uint32_t equalizing_step = 0;  // The pixels that go to each level.
  uint64_t sum = 0;
};

}  // namespace feedline::photo
