// A batch's pictures side by side, as a PNG file.
#pragma once

#include <string>
#include <vector>

#include "data/batch.h"

namespace feedline {

struct SheetStyle {
  int64_t columns;
  int64_t tile_size;
  // If either is given, they undo a normalization: one value, or one for each channel.
  std::vector<double> mean = {};
  std::vector<double> std = {};
};

// Of the first `count` samples, which may be on either device. It waits for them.
std::string contact_sheet(const Batch& batch, int64_t count, const SheetStyle& style);

}  // namespace feedline
