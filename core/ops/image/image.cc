#include "ops/image/image.h"

#include <algorithm>

#include "base/error.h"

namespace feedline {
namespace {

constexpr std::string_view kLayouts[] = {"HW", "HWC", "CHW", "FHWC", "FCHW", "CFHW"};

int64_t ImageAxes::* axis_named(char letter) {
  switch (letter) {
    case 'F':
      return &ImageAxes::frames;
    case 'H':
      return &ImageAxes::y;
    case 'W':
      return &ImageAxes::x;
    default:
      return &ImageAxes::channels;
  }
}

ImageAxes by_name(const Shape& strides, int64_t unit, std::string_view layout) {
  ImageAxes named = {0, 0, 0, 0};
  for (int i = 0; i < strides.rank(); ++i) named.*axis_named(layout[i]) = strides[i] / unit;
  return named;
}

}  // namespace

InputSpec image_input() {
  return {.name = "images",
          .doc = "Images or sequences of frames, of any element type and number of channels.",
          .layouts = {std::begin(kLayouts), std::end(kLayouts)}};
}

ArgSpec size_arg(const char* name, const char* doc, double min, size_t max_count) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .per_sample = true,
          .max_count = max_count,
          .min = min,
          .max = kMaxImageExtent};
}

SampleType taken_for_images(SampleType type) {
  for (const std::string_view layout : kLayouts) {
    if (type.layout.empty() && std::ssize(layout) == type.rank) type.layout = layout;
  }
  return type;
}

void require_images(const Batch& batch) {
  if (std::ranges::count(kLayouts, batch.layout()) != 0) return;
  const bool may_be_files = batch.dtype() == DType::kUint8 && batch.rank() == 1;
  fail(Status::kInvalidArgument, "the input has rank ", batch.rank(), " and layout '",
       batch.layout(), "', expected images with one of the layouts ", join(kLayouts),
       may_be_files ? "; if it holds files, give them to decoders.image first" : "");
}

ImageAxes extents_of(const Batch& images, int64_t sample) {
  const Shape& shape = images.shape(sample);
  ImageAxes extents;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    require_fit(shape[axis] <= kMaxImageExtent, "the image has shape ", shape,
                ", expected extents of at most ", kMaxImageExtent);
    extents.*axis_named(images.layout()[axis]) = shape[axis];
  }
  return extents;
}

ImageAxes strides_of(const Batch& images, int64_t sample) {
  return by_name(images.strides(sample), size_of(images.dtype()), images.layout());
}

ImageAxes strides_of(const ImageAxes& extents, std::string_view layout) {
  return by_name(dense_strides(shape_of(extents, layout), 1), 1, layout);
}

Shape shape_of(const ImageAxes& extents, std::string_view layout) {
  Shape shape;
  for (const char letter : layout) shape.push_back(extents.*axis_named(letter));
  return shape;
}

}  // namespace feedline
