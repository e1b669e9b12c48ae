// Boxes, and the inputs and arguments that the operators on them share.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "op/run_context.h"

namespace feedline::boxes {

struct Size {
  double width = 1;
  double height = 1;
};

// In continuous coordinates: an image spans 0 to its width, and 0 to its height.
struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  double area() const { return width() * height(); }

  Box scaled(double x, double y) const { return {left * x, top * y, right * x, bottom * y}; }
  Box clipped_to(Size image) const {
    return {std::clamp(left, 0.0, image.width), std::clamp(top, 0.0, image.height),
            std::clamp(right, 0.0, image.width), std::clamp(bottom, 0.0, image.height)};
  }
};

// What a box's four numbers are.
enum class Format : uint8_t { kCorners, kCornerAndSize, kCentreAndSize };

ArgSpec format_arg(const char* name = "format", const char* doc = "The format of the boxes.");
Format format_of(const Args& args, std::string_view name = "format");

// The elements of one sample in host memory, whatever their type.
std::vector<double> values_of(const Batch& batch, int64_t sample);

// Refuses a sample whose last axis does not have four numbers, unless it is empty or a flat list.
std::vector<Box> boxes_of(const Batch& batch, int64_t sample, Format format);

void store(std::span<const Box> boxes, Format format, float* out);

// Adds a float32 output with the first input's shapes.
const Batch& add_floats_like_input(RunContext& ctx);

// Adds a float32 output in host memory, of the shape [boxes, 4].
void add_boxes(RunContext& ctx, const std::vector<std::vector<Box>>& boxes, Format format);

// The smallest upright box around the corners, after `map` has moved each to an x and a y.
template <class Map>
Box box_around(const Box& box, const Map& map) {
  const auto [x0, y0] = map(box.left, box.top);
  const auto [x1, y1] = map(box.right, box.top);
  const auto [x2, y2] = map(box.left, box.bottom);
  const auto [x3, y3] = map(box.right, box.bottom);
  const auto [left, right] = std::minmax({x0, x1, x2, x3});
  const auto [top, bottom] = std::minmax({y0, y1, y2, y3});
  return {left, top, right, bottom};
}

// Whether a sample holds points, of which each is (x, y) or (x, y, visibility), and not boxes.
bool holds_points(const Shape& shape);

// Warns of boxes that end before they start, as those in another format do. `remedy` says how to
// name the format.
void warn_if_inverted(const RunContext& ctx, std::span<const Box> boxes, const char* remedy);

// Warns of that too, and of boxes that are given relative to the image where pixels are expected.
void warn_unless_pixels(const RunContext& ctx, std::span<const Box> boxes,
                        const char* remedy = "boxes.convert with in_relative=true gives pixels");

// Whether a point that should be relative to its image lies too far outside to be that.
inline bool is_in_pixels(double x, double y) { return x > 3 || y > 3; }

constexpr const char* kHowToMakeRelative =
    ", expected shares of the image's size; readers.coco gives those with ratio=true, and "
    "boxes.convert with out_relative=true";

// The images' sizes, from an argument that holds their shapes and from `shape_layout`.
class ImageSizes {
 public:
  static std::vector<ArgSpec> args(const char* name, const std::string& doc, bool required);

  ImageSizes(const RunContext& ctx, const char* name);

  explicit operator bool() const { return static_cast<bool>(shapes_); }
  Size of(int64_t sample) const;

 private:
  const char* name_;
  Numbers shapes_;
  std::string layout_;
};

}  // namespace feedline::boxes
