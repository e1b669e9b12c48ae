// What the operators that crop and flip share: everything after the geometry.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "op/run_context.h"
#include "ops/image/image.h"
#include "ops/image/matrix.h"

namespace feedline {

struct Channel;

struct WindowAxis {
  int64_t start;  // The window may reach outside the image on either side.
  int64_t size;
  bool flipped = false;

  AxisMove move() const {
    if (flipped) return {-1, static_cast<double>(start + size)};
    return {1, static_cast<double>(-start)};
  }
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
  const char* fill_name = "fill_values";  // The argument, for messages.
};

using WindowOf = std::function<Window(int64_t sample, const ImageAxes& extents)>;

// Adds the first output: for each image, the pixels of its window. The input may be strided, or a
// ResizeRecipe.
void add_windows(RunContext& ctx, const Batch& input, const WindowOutput& format,
                 const WindowOf& window_of);

// The same for the operator's input, followed by the matrices.
void gather_windows(RunContext& ctx, const WindowOutput& format, const WindowOf& window_of);

// Appends a sample's entries to the list of channels. `padded_count` is the output's number.
void add_channels(const WindowOutput& format, int64_t sample, int64_t count, int64_t padded_count,
                  std::vector<Channel>& channels);

}  // namespace feedline
