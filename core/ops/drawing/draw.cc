// `boxes.draw` and `segmentation.draw`: pictures that show a person what a sample's targets are.
#include "ops/boxes/box.h"
#include "ops/drawing/font.h"
#include "ops/drawing/paint.h"
#include "ops/image/image.h"

namespace feedline::drawing {
namespace {

using boxes::Box;

// Lines and letters grow by a pixel for each such length of the picture, so that they can still be
// read on a contact sheet.
constexpr int64_t kPixelsPerDot = 160;

// Turns one sample's boxes or points, and their labels, into marks.
class Pen {
 public:
  Pen(const RunContext& ctx, int64_t sample, const Painting& painting, std::vector<Mark>& marks)
      : ctx_(ctx),
        sample_(sample),
        image_{static_cast<double>(painting.width), static_cast<double>(painting.height)},
        unit_(ctx.args().flag("relative") ? image_ : boxes::Size()),
        dot_(div_up(std::max(painting.width, painting.height), kPixelsPerDot)),
        marks_(marks) {
    if (ctx.num_inputs() > 2) labels_ = boxes::values_of(ctx.input(2), sample);
  }

  void draw_boxes() {
    std::vector<Box> all = boxes::boxes_of(ctx_.input(1), sample_, boxes::format_of(ctx_.args()));
    require_labels(all.size(), "boxes");
    for (Box& box : all) box = box.scaled(unit_.width, unit_.height);
    boxes::warn_unless_pixels(ctx_, all, "write relative=true");
    for (size_t k = 0; k < all.size(); ++k) draw_outline(all[k], colour(k));
    for (size_t k = 0; k < labels_.size(); ++k) draw_caption(all[k], caption(k), colour(k));
  }

  void draw_points() {
    const Shape& shape = ctx_.input(1).shape(sample_);
    const std::vector<double> values = boxes::values_of(ctx_.input(1), sample_);
    const int64_t objects = shape.rank() > 1 ? shape[0] : 1;
    const int64_t columns = shape[shape.rank() - 1];
    require_labels(objects, "objects");
    for (int64_t k = 0; k < std::ssize(values); k += columns) {
      const double x = values[k] * unit_.width;
      const double y = values[k + 1] * unit_.height;
      if ((columns == 3 && values[k + 2] == 0) || !touches_image({x, y, x, y})) continue;
      const bool has_objects = shape.rank() > 2 || !labels_.empty();
      marks_.push_back({std::llround(x) - dot_, std::llround(y) - dot_, 2 * dot_, 2 * dot_,
                        colour(has_objects ? k / (std::ssize(values) / objects) : 0)});
    }
  }

 private:
  void require_labels(size_t count, const char* things) const {
    require_fit(ctx_.num_inputs() == 2 || labels_.size() == count, "there are ", labels_.size(),
                " labels, expected one for each of the ", count, " ", things);
  }

  // Without labels an object has the colour of its plane in segmentation.draw.
  Colour colour(size_t object) const {
    return colour_of(labels_.empty() ? object + 1 : convert<int64_t>(labels_[object]));
  }

  std::string caption(size_t object) const {
    const auto label = convert<int64_t>(labels_[object]);
    if (label != labels_[object]) return cat(labels_[object]);
    if (!ctx_.args().has("class_names")) return cat(label);
    const Value::Strings& names = ctx_.args().strings("class_names");
    const bool has_name = label >= 0 && label < std::ssize(names) && !names[label].empty();
    return has_name ? names[label] : cat(label);
  }

  bool touches_image(const Box& box) const {
    return box.left <= image_.width && box.right >= 0 && box.top <= image_.height &&
           box.bottom >= 0;
  }

  // The lines lie just inside the box. A side that is outside the picture is not shown.
  void draw_outline(const Box& box, Colour colour) {
    if (!touches_image(box)) return;
    const int64_t line = div_up(dot_, 2);
    const auto pixel = [&](double at, double extent) {
      return std::llround(std::clamp<double>(at, -line, extent + line));
    };
    const int64_t left = pixel(box.left, image_.width);
    const int64_t top = pixel(box.top, image_.height);
    const int64_t width = std::max<int64_t>(pixel(box.right, image_.width) - left, line);
    const int64_t height = std::max<int64_t>(pixel(box.bottom, image_.height) - top, line);
    for (const int64_t y : {top, top + height - line})
      marks_.push_back({left, y, width, line, colour});
    for (const int64_t x : {left, left + width - line})
      marks_.push_back({x, top, line, height, colour});
  }

  // Above the box's corner, or as near to that as the picture allows.
  void draw_caption(const Box& box, std::string_view text, Colour colour) {
    if (!touches_image(box)) return;
    const int64_t advance = (kGlyphColumns + 1) * dot_;
    const int64_t width = std::ssize(text) * advance + dot_;
    const int64_t height = (kGlyphRows + 2) * dot_;
    int64_t x = std::llround(std::max(std::min(box.left, image_.width - width), 0.0));
    const int64_t y = std::llround(std::max(box.top - height, 0.0));
    marks_.push_back({x, y, width, height, colour});
    for (const char letter : text) {
      marks_.push_back(
          {x + dot_, y + dot_, kGlyphColumns * dot_, kGlyphRows * dot_, {}, glyph_of(letter)});
      x += advance;
    }
  }

  const RunContext& ctx_;
  int64_t sample_;
  boxes::Size image_;
  boxes::Size unit_;
  int64_t dot_;
  std::vector<double> labels_;
  std::vector<Mark>& marks_;
};

Style style_of(const RunContext& ctx) {
  const Args& args = ctx.args();
  Style style = {.image_type = ctx.input().dtype(), .mask_type = DType::kBool};
  if (style.image_type != DType::kUint8 && !args.has("std")) {
    fail(Status::kWrongType, "the images are ", style.image_type, ", so argument 'std' is ",
         "required: that of their normalization, or 255 for pixels from 0 to 1, or else 1");
  }
  const auto of_channel = [&](const char* name, size_t c, double otherwise) {
    return args.has(name) ? args.floats(name)[std::min(c, args.floats(name).size() - 1)]
                          : otherwise;
  };
  for (size_t c = 0; c < 3; ++c) {
    style.scale[c] = convert<float>(of_channel("std", c, 1));
    style.shift[c] = convert<float>(of_channel("mean", c, 0));
  }
  return style;
}

// `complete` adds a sample's masks or marks.
void paint(RunContext& ctx, const Style& style,
           const std::function<void(int64_t, Painting&, std::vector<Mark>&)>& complete) {
  constexpr int64_t kMostChannels = 4;
  const Batch& images = ctx.input();
  require_images(images);
  require(images.layout().find('F') == std::string::npos, "the input has the layout '",
          images.layout(), "', expected single images");
  const Batch& output = ctx.add_output({DType::kUint8, 3, "HWC"}, [&](int64_t i) {
    const ImageAxes extents = extents_of(images, i);
    require_fit(extents.channels > 0 && extents.channels <= kMostChannels,
                "the image has the shape ", images.shape(i), ", expected 1 to ", kMostChannels,
                " channels");
    return Shape{extents.y, extents.x, 3};
  });
  std::vector<Painting> paintings(ctx.size());
  std::vector<Mark> marks;
  ctx.for_each_sample([&](int64_t i) {
    const ImageAxes extents = extents_of(images, i);
    const ImageAxes strides = strides_of(images, i);
    Painting painting = {
        .image = images.data(i),
        .height = extents.y,
        .width = extents.x,
        .strides = {strides.y, strides.x, extents.channels < 3 ? 0 : strides.channels},
        .first_mark = std::ssize(marks),
        .out = output.data<uint8_t>(i)};
    complete(i, painting, marks);
    painting.end_mark = std::ssize(marks);
    paintings[i] = painting;
  });
  if (ctx.on_gpu()) return paint_on_stream(paintings, marks, style, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const Painting& each = paintings[i];
    for (int64_t k = 0; k < each.height * each.width; ++k) paint_pixel(each, style, k);
    for (int64_t k = each.first_mark; k < each.end_mark; ++k) paint_mark(each, marks[k], 0, 1);
  });
}

void draw_boxes(RunContext& ctx) {
  paint(ctx, style_of(ctx), [&](int64_t i, Painting& painting, std::vector<Mark>& marks) {
    Pen pen(ctx, i, painting, marks);
    boxes::holds_points(ctx.input(1).shape(i)) ? pen.draw_points() : pen.draw_boxes();
  });
}

void draw_masks(RunContext& ctx) {
  const Batch& masks = ctx.input(1);
  Style style = style_of(ctx);
  style.mask_type = masks.dtype();
  style.opacity = static_cast<float>(ctx.args().floats("opacity")[0]);
  paint(ctx, style, [&](int64_t i, Painting& painting, std::vector<Mark>&) {
    const Shape& shape = masks.shape(i);
    const int64_t height = painting.height;
    const int64_t width = painting.width;
    const bool is_map = shape == Shape{height, width} || shape == Shape{height, width, 1};
    require_fit(is_map || shape == Shape{shape[0], height, width}, "the mask has the shape ", shape,
                ", but the image has a height of ", height, " and a width of ", width);
    painting.masks = masks.data(i);
    painting.mask_planes = is_map ? 1 : shape[0];
  });
}

Schema drawing_schema(const char* name, const char* doc) {
  return Schema(name, doc)
      .input({.name = "images",
              .doc = "Gray or RGB, of any type. An alpha channel is not shown.",
              .layouts = {"HW", "HWC", "CHW"}})
      .output({.name = "images", .doc = "uint8 RGB of layout HWC, for a contact sheet."})
      .arg({.name = "mean",
            .type = ArgType::kFloat,
            .doc = "With `std`, it undoes a normalization: one value, or one for each channel.",
            .max_count = 4})
      .arg({.name = "std",
            .type = ArgType::kFloat,
            .doc = "What the pixels were divided by. It is required unless they are uint8.",
            .max_count = 4});
}

const Registration kDrawBoxes(
    drawing_schema("boxes.draw", "Draws boxes with their labels, or points, over images.")
        .input({.name = "boxes",
                .doc = "Boxes, points or keypoints, as for boxes.transform.",
                .on_host = true})
        .input({.name = "labels",
                .doc = "A number for each object, which gives its colour and a box's caption.",
                .optional = true,
                .on_host = true})
        .arg(boxes::format_arg())
        .arg({.name = "relative",
              .type = ArgType::kBool,
              .doc = "The coordinates are shares of the image's size, and not pixels.",
              .default_value = false})
        .arg({.name = "class_names",
              .type = ArgType::kString,
              .doc = "The caption for each label from 0 on, in place of its number.",
              .max_count = kAnyCount})
        .cpu_and_gpu(draw_boxes));

const Registration kDrawMasks(
    drawing_schema("segmentation.draw", "Tints images where their masks are not 0.")
        .input({.name = "masks",
                .doc = "A label for each pixel, of shape [height, width] or [height, width, 1]; or "
                       "a plane for each object, of shape [objects, height, width]."})
        .arg({.name = "opacity",
              .type = ArgType::kFloat,
              .doc = "How far the tint covers the image.",
              .default_value = 0.5,
              .min = 0,
              .max = 1})
        .cpu_and_gpu(draw_masks));

}  // namespace
}  // namespace feedline::drawing
