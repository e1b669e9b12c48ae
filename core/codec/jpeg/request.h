// What a caller asks of the CUDA decoder for one image.
#pragma once

#include <cstdint>

#include "codec/image_header.h"
#include "codec/jpeg/frame.h"
#include "data/rect.h"

namespace feedline::jpeg {

// `file` is device memory, at any alignment. The output is the window, upright, as packed HWC.
struct Request {
  const Frame* frame;
  const uint8_t* file;
  OutputType output_type;
  Orientation orientation;
  Rect window;  // In stored pixels, and not empty.
};

}  // namespace feedline::jpeg
