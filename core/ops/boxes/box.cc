#include "ops/boxes/box.h"

#include "data/element.h"

namespace feedline::boxes {

ArgSpec format_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kString,
          .doc = cat(doc, " `xyxy` is left, top, right and bottom, `xywh` is left, top, width and ",
                     "height, and `cxcywh` is the centre, width and height."),
          .default_value = "xyxy",
          .choices = {"xyxy", "xywh", "cxcywh"}};
}

Format format_of(const Args& args, std::string_view name) {
  const std::string& format = args.string(name);
  if (format == "xyxy") return Format::kCorners;
  return format == "xywh" ? Format::kCornerAndSize : Format::kCentreAndSize;
}

std::vector<double> values_of(const Batch& batch, int64_t sample) {
  std::vector<double> values(batch.elements(sample));
  for (int64_t k = 0; k < std::ssize(values); ++k) {
    values[k] = load_as<double>(batch.dtype(), batch.data(sample), k);
  }
  return values;
}

std::vector<Box> boxes_of(const Batch& batch, int64_t sample, Format format) {
  const Shape& shape = batch.shape(sample);
  const bool is_flat = shape.rank() == 1 && shape[0] % 4 == 0;
  require_fit(
      batch.elements(sample) == 0 || is_flat || (shape.rank() > 1 && shape[shape.rank() - 1] == 4),
      "the boxes have the shape ", shape, ", expected 4 numbers for each box");
  const std::vector<double> values = values_of(batch, sample);
  std::vector<Box> boxes(values.size() / 4);
  for (size_t k = 0; k < boxes.size(); ++k) {
    const auto [a, b, c, d] =
        Box{values[4 * k], values[4 * k + 1], values[4 * k + 2], values[4 * k + 3]};
    if (format == Format::kCorners) boxes[k] = {a, b, c, d};
    if (format == Format::kCornerAndSize) boxes[k] = {a, b, a + c, b + d};
    if (format == Format::kCentreAndSize) boxes[k] = {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
  }
  return boxes;
}

void store(std::span<const Box> boxes, Format format, float* out) {
  for (const Box& box : boxes) {
    const bool centred = format == Format::kCentreAndSize;
    *out++ = static_cast<float>(centred ? (box.left + box.right) / 2 : box.left);
    *out++ = static_cast<float>(centred ? (box.top + box.bottom) / 2 : box.top);
    *out++ = static_cast<float>(format == Format::kCorners ? box.right : box.width());
    *out++ = static_cast<float>(format == Format::kCorners ? box.bottom : box.height());
  }
}

const Batch& add_floats_like_input(RunContext& ctx) {
  const Batch& input = ctx.input();
  return ctx.add_output({DType::kFloat32, input.rank(), input.layout()},
                        [&](int64_t i) { return input.shape(i); });
}

void add_boxes(RunContext& ctx, const std::vector<std::vector<Box>>& boxes, Format format) {
  const Batch& output = ctx.add_host_output(
      {DType::kFloat32, 2}, [&](int64_t i) { return Shape{std::ssize(boxes[i]), 4}; });
  ctx.for_each_sample([&](int64_t i) { store(boxes[i], format, output.data<float>(i)); });
}

bool holds_points(const Shape& shape) {
  const int64_t last = shape.rank() == 0 ? 0 : shape[shape.rank() - 1];
  return last == 2 || last == 3;
}

void warn_if_inverted(const RunContext& ctx, std::span<const Box> boxes, const char* remedy) {
  for (const Box& box : boxes) {
    if (!(box.width() < 0 || box.height() < 0)) continue;
    return ctx.warn("inverted", cat("the box from (", box.left, ", ", box.top, ") to (", box.right,
                                    ", ", box.bottom, ") ends before it starts; if the boxes have ",
                                    "a width and a height, as those of readers.coco do without ",
                                    "ltrb=true, ", remedy));
  }
}

void warn_unless_pixels(const RunContext& ctx, std::span<const Box> boxes, const char* remedy) {
  warn_if_inverted(ctx, boxes, "write format='xywh'");
  const auto is_in_first_pixel = [](const Box& box) {
    return box.left > 0 && box.top > 0 && box.right <= 1 && box.bottom <= 1 && box.area() > 0;
  };
  if (boxes.empty() || !std::ranges::all_of(boxes, is_in_first_pixel)) return;
  ctx.warn(
      "relative",
      cat("a sample's boxes all lie between 0 and 1, but they are taken for pixels; ", remedy));
}

std::vector<ArgSpec> ImageSizes::args(const char* name, const std::string& doc, bool required) {
  return {{.name = name,
           .type = ArgType::kInt,
           .doc = doc + " It is a height and a width, or what `shapes` gives for the image.",
           .required = required,
           .per_sample = true,
           .min_count = 2,
           .max_count = 4,
           .min = 0},
          {.name = "shape_layout",
           .type = ArgType::kString,
           .doc = cat("The axes that `", name, "` starts with, such as `CHW`."),
           .default_value = "HW"}};
}

ImageSizes::ImageSizes(const RunContext& ctx, const char* name)
    : name_(name), shapes_(ctx.numbers(name)), layout_(ctx.args().string("shape_layout")) {
  require(std::ranges::count(layout_, 'H') == 1 && std::ranges::count(layout_, 'W') == 1,
          "argument 'shape_layout' is '", layout_, "', expected one H and one W in it");
}

Size ImageSizes::of(int64_t sample) const {
  constexpr double kMostChannels = 4;
  const std::span<const double> shape = shapes_.list(sample);
  require(shape.size() >= layout_.size(), "argument '", name_, "' has ", shape.size(),
          " values, expected one for each axis of the shape_layout '", layout_, "'");
  require(layout_ != "HW" || shape.size() == 2 ||
              (shape.size() == 3 && (shape[0] > kMostChannels || shape[2] <= kMostChannels)),
          "argument '", name_, "' is (", join(shape), "), which does not seem to start with a ",
          "height and a width; name its axes with 'shape_layout', such as 'CHW'");
  const Size size = {shape[layout_.find('W')], shape[layout_.find('H')]};
  require_fit(size.width > 0 && size.height > 0, "argument '", name_, "' is (", join(shape),
              "), expected an image that has pixels");
  return size;
}

}  // namespace feedline::boxes
