// What the operators that crop and flip share: their arguments, and everything after the geometry.
#pragma once

#include <functional>
#include <string>
#include <vector>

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
void gather_windows(RunContext& ctx, Device device, const WindowOutput& format,
                    const std::function<Window(int64_t, const ImageAxes&)>& window_of);

// The window that the arguments of `crop` describe.
class CropWindow {
 public:
  static std::vector<ArgSpec> args();
  static void check(const GivenArgs& given);
  static Demand demand(const RunContext& ctx);

  explicit CropWindow(const RunContext& ctx);

  Window operator()(int64_t sample, const ImageAxes& image) const;

 private:
  WindowAxis place(double size, double position, int64_t room) const;

  Numbers size_;
  Numbers height_;
  Numbers width_;
  Numbers y_;
  Numbers x_;
  bool truncates_;
  bool pads_;
  bool trims_;
};

}  // namespace feedline
