// Output images that are put together from rectangles of several others.
#pragma once

#include <vector>

#include "ops/image/gather.h"
#include "ops/image/window.h"

namespace feedline {

// The pixels that two rectangles share; it may have no rows or no columns.
Rect intersection(const Rect& a, const Rect& b);

class Collages {
 public:
  // The sources are dense, and have the format's type and layout.
  Collages(RunContext& ctx, WindowOutput format);

  // Gives a sample its blank canvas. Call it for all samples before choosing any as a source, as
  // it may find a sample that is to be skipped.
  void begin(int64_t sample, const ImageAxes& extents);

  const ImageAxes& extents(int64_t sample) const { return canvases_[sample].extents; }

  // Lays a part of an image over what the canvas has so far, with its corner at (y, x). The part
  // lies inside both.
  void paste(int64_t sample, const Batch& images, int64_t source, const Rect& part, int64_t y,
             int64_t x);

  // Adds the operator's first output.
  void add_output() const;

 private:
  struct Patch {
    const std::byte* corner;
    ImageAxes strides;
    Rect place;
  };

  struct Canvas {
    ImageAxes extents;
    int64_t channels = 0;  // Where its entries begin in `channels_`.
    std::vector<Patch> patches = {};
  };

  void add_gathers(const Canvas& canvas, std::byte* out, std::vector<Gather>& gathers) const;

  RunContext& ctx_;
  WindowOutput format_;
  std::vector<Canvas> canvases_;
  std::vector<Channel> channels_;
};

}  // namespace feedline
