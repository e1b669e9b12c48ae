// Where each stored pixel of an image lands once the image is upright.
#pragma once

#include "base/host_device.h"
#include "codec/image_header.h"

namespace feedline {

// Stored pixel (x, y) goes to byte `origin + x * x_step + y * y_step`.
template <class Offset>
struct Placement {
  Offset origin;
  Offset x_step;
  Offset y_step;
};

// `width` and `height` are as stored. `row_bytes` is the distance between upright rows.
template <class Offset>
FDL_HOST_DEVICE Placement<Offset> place_upright(Orientation orientation, Offset width,
                                                Offset height, Offset pixel_bytes,
                                                Offset row_bytes) {
  const Offset x_step = orientation.transpose ? row_bytes : pixel_bytes;
  const Offset y_step = orientation.transpose ? pixel_bytes : row_bytes;
  return {(orientation.mirror_x ? (width - 1) * x_step : 0) +
              (orientation.mirror_y ? (height - 1) * y_step : 0),
          orientation.mirror_x ? -x_step : x_step, orientation.mirror_y ? -y_step : y_step};
}

}  // namespace feedline
