// What the operators that crop and flip share: everything after the geometry.
#pragma once

#include <functional>
#include <string>

#include "op/run_context.h"
#include "ops/image/image.h"

namespace feedline {

struct WindowAxis {
  int64_t start;  // The window may reach outside the image on either side.
  int64_t size;
  bool flipped = false;
};

struct Window {
  WindowAxis y;
  WindowAxis x;
};

// The pixels of the image that the window covers.
Rect part_inside(const Window& window, const ImageAxes& image);

// How the pixels of the windows are written.
struct WindowOutput {
  DType dtype;
  std::string layout;
  Numbers fill = {};          // Zeros if not given.
  bool pad_channels = false;  // To a power of two.
  Numbers mean = {};          // If given, so are the three below.
  Numbers std = {};
  float scale = 1;
  float shift = 0;
};

// Adds the output: for each image, the pixels of `window_of(sample, extents)`. The input may be
// strided, or a ResizeRecipe.
void gather_windows(RunContext& ctx, const WindowOutput& format,
                    const std::function<Window(int64_t, const ImageAxes&)>& window_of);

}  // namespace feedline
