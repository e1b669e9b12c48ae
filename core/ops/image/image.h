// The axes of an image, whatever its layout.
#pragma once

#include <string_view>

#include "data/batch.h"
#include "op/schema.h"

namespace feedline {

// Lets coordinates along one axis, unlike offsets, be 32 bits wide.
constexpr int64_t kMaxImageExtent = int64_t{1} << 30;

// The kind of recipe that the operators which resize give; see ResizeRecipe.
constexpr const char* kResizeRecipe = "resize";

// A number for each axis: extents, or strides in elements.
struct ImageAxes {
  int64_t frames = 1;
  int64_t y = 1;
  int64_t x = 1;
  int64_t channels = 1;
};

// The input of an image operator.
InputSpec image_input();

// Lengths in pixels, which may vary per sample.
ArgSpec size_arg(const char* name, const char* doc, double min, size_t max_count = 1);

// If it has no layout, with the one that `image_input` would give it.
SampleType taken_for_images(SampleType type);

// Throws unless the batch has one of the layouts of `image_input`.
void require_images(const Batch& batch);

// An axis that the layout lacks has extent 1.
ImageAxes extents_of(const Batch& images, int64_t sample);
ImageAxes strides_of(const Batch& images, int64_t sample);
ImageAxes strides_of(const ImageAxes& extents, std::string_view layout);
Shape shape_of(const ImageAxes& extents, std::string_view layout);

}  // namespace feedline
