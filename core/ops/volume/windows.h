// Cropping and flipping volumes: their slices are gathered as the frames of a sequence are.
#pragma once

#include "ops/image/window.h"
#include "ops/volume/volume.h"

namespace feedline {

struct VolumeWindow {
  WindowAxis z;
  Window slice;
};

using VolumeWindowOf = std::function<VolumeWindow(int64_t sample, const VolumeAxes& extents)>;

// As `gather_windows`. The input may also be sequences of images, whose frames are then the depth.
void gather_volume_windows(RunContext& ctx, const WindowOutput& format,
                           const VolumeWindowOf& window_of);

}  // namespace feedline
