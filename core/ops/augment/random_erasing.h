// The boxes that `random_erasing` has drawn, and painting them on either device.
#pragma once

#include <vector>

#include "device/work.h"
#include "op/random.h"
#include "ops/common/divisor.h"
#include "ops/image/image.h"

namespace feedline::erasing {

// One box of one sample, through all its frames and channels. It is not empty.
struct Patch {
  std::byte* corner;
  ImageAxes strides;
  int64_t frames;
  Divisor channels;
  Divisor height;
  Divisor width;
  Random noise;
  int64_t first_colour;  // In the table, which has a value for each channel; or -1 for noise.

  FDL_HOST_DEVICE int64_t elements_per_frame() const {
    return channels.value() * height.value() * width.value();
  }
};

void paint_on_host(const Patch& patch, DType dtype, const double* colours);

// One launch, so no two of the patches may overlap.
void paint_on_stream(const std::vector<Patch>& patches, DType dtype, const double* colours,
                     Work& work);

}  // namespace feedline::erasing
