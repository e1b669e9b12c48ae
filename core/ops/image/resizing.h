// What the operators that resize share: their filter arguments, and everything after the geometry.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "op/run_context.h"
#include "ops/image/window.h"

namespace feedline {

// What becomes of one axis of one image, in pixels.
struct AxisResize {
  int64_t offset = 0;  // The part of the input that filters may read.
  int64_t extent = 0;
  float start = 0;  // The part of that which the output shows; single precision, as in Pillow.
  float end = 0;
  int64_t size = 0;  // Of the output.
  bool reversed = false;
  std::optional<WindowAxis> kept = {};  // If only this part of those `size` pixels is made.

  AxisMove move() const;
};

struct ImageResize {
  AxisResize y;
  AxisResize x;
};

// Called with a sample and its extents, for each image that has rows and columns.
using Geometry = std::function<ImageResize(int64_t, const ImageAxes&)>;

// interp_type, min_filter, mag_filter, antialias and dtype.
std::vector<ArgSpec> resizing_args();

// Adds the output, or a ResizeRecipe for it. Images without rows or columns come out as 0 by 0.
void resize_images(RunContext& ctx, const Geometry& geometry);

// The recipe alone, for an operator that finishes it itself.
Batch resize_recipe(RunContext& ctx, const Geometry& geometry);

// See `add_matrices`. An image without rows or columns gets the identity.
void add_resize_matrices(RunContext& ctx, const Geometry& geometry);

// The pixels that `resize_images` will read, for the part of its output that is in demand.
Demand resize_demand(const RunContext& ctx, Geometry geometry);

}  // namespace feedline
