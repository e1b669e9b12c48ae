// The arithmetic of `preemphasis_filter`, for the CPU and the GPU.
#pragma once

#include <vector>

#include "base/host_device.h"
#include "device/work.h"

namespace feedline {

struct Preemphasis {
  const float* from = nullptr;
  float* to = nullptr;
  int64_t count = 0;  // Of the samples in all channels.
  int channels = 1;
  float coefficient = 0;
  int border_frame = 0;  // The one that stands before the first, or -1 for silence.

  FDL_HOST_DEVICE float inner(int64_t index) const {
    return from[index] - coefficient * from[index - channels];
  }

  FDL_HOST_DEVICE float at(int64_t index) const {
    if (index >= channels) return inner(index);
    if (border_frame < 0) return from[index];
    return from[index] - coefficient * from[border_frame * channels + index];
  }
};

void emphasize_on_stream(const std::vector<Preemphasis>& jobs, Work& work);

}  // namespace feedline
