// The pipeline options that put another order in the place of the readers' own.
#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "dataset/schedule.h"

namespace feedline {

struct OrderOptions {
  bool external = false;  // The program sets each epoch's indices.
  std::optional<std::string> bucket_by = std::nullopt;
  double max_batch_length = HUGE_VAL;
};

}  // namespace feedline
