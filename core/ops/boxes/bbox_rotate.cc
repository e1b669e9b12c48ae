// `bbox_rotate`: turns boxes as `rotate` turns their image.
#include "ops/augment/arguments.h"
#include "ops/augment/rotate.h"
#include "ops/boxes/box.h"
#include "ops/boxes/rows.h"

namespace feedline::boxes {
namespace {

// The box that holds the turned one, shrunk by a share of the way to the size that it had before.
Box shrunk(const Box& around, Size before, double share) {
  const double x = share * (around.width() - before.width) / 2;
  const double y = share * (around.height() - before.height) / 2;
  return {around.left + x, around.top + y, around.right - x, around.bottom - y};
}

Size canvas_for(Size image, SineAndCosine turn) {
  require_fit(std::max(image.width, image.height) <= kMaxImageExtent, "the image is too large");
  const Canvas canvas =
      canvas_around({static_cast<int64_t>(image.height), static_cast<int64_t>(image.width)}, turn);
  return {static_cast<double>(canvas.width), static_cast<double>(canvas.height)};
}

void run(RunContext& ctx) {
  const Args& args = ctx.args();
  const Format format =
      args.string("bbox_layout") == "xyXY" ? Format::kCorners : Format::kCornerAndSize;
  const bool relative = args.flag("bbox_normalized");
  const std::string& mode = args.string("mode");
  const double shrinking = mode == "fixed" ? 1 : mode == "halfway" ? 0.5 : 0;
  const double threshold = args.floats("remove_threshold")[0];
  const ImageSizes sizes(ctx, "input_shape");
  const Numbers angle = ctx.numbers("angle");
  const Numbers size = ctx.numbers("size");
  std::vector<std::vector<Box>> kept(ctx.size());
  Rows rows(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const Size image = sizes.of(i);
    const SineAndCosine turn = sine_and_cosine(angle.number(i));
    Size canvas = args.flag("keep_size") ? image : canvas_for(image, turn);
    if (size) canvas = {std::round(size.list(i).back()), std::round(size.list(i).front())};
    const auto turned = [&](double x, double y) {
      x -= image.width / 2;
      y -= image.height / 2;
      return std::pair(canvas.width / 2 + turn.cos * x + turn.sin * y,
                       canvas.height / 2 - turn.sin * x + turn.cos * y);
    };

    const std::vector<Box> boxes = boxes_of(ctx.input(), i, format);
    warn_if_inverted(ctx, boxes, "write bbox_layout='xyWH'");
    if (ctx.num_inputs() > 1) require_row_for_each_box(ctx.input(1), i, boxes.size(), "labels");
    for (int32_t k = 0; k < std::ssize(boxes); ++k) {
      require_fit(!relative || !is_in_pixels(boxes[k].right, boxes[k].bottom), "box ", k,
                  " seems to be in pixels; write bbox_normalized=false");
      const Box box = relative ? boxes[k].scaled(image.width, image.height) : boxes[k];
      Size before = {box.width(), box.height()};
      if (std::abs(turn.sin) > std::abs(turn.cos)) std::swap(before.width, before.height);
      const Box whole = shrunk(box_around(box, turned), before, shrinking);
      const Box part = whole.clipped_to(canvas);
      if (part.area() < threshold * whole.area()) continue;
      kept[i].push_back(relative ? part.scaled(1 / canvas.width, 1 / canvas.height) : part);
      rows[i].push_back(k);
    }
  });
  add_boxes(ctx, kept, format);
  if (ctx.num_inputs() > 1) add_rows(ctx, ctx.input(1), rows);
}

void check_args(const GivenArgs& given) {
  require(!given.has("size") || !given.values.flag("keep_size"),
          "arguments 'size' and 'keep_size' exclude each other");
  const std::string& layout = given.values.string("bbox_layout");
  require(layout == "xyXY" || layout == "xyWH", "argument 'bbox_layout' is '", layout,
          "', expected 'xyXY' or 'xyWH'");
}

const Registration kBboxRotate(
    Schema("bbox_rotate",
           "Turns boxes as `rotate` turns their image, and clips them to its canvas. A box of "
           "which too little is left is dropped, with its label.")
        .input({.name = "boxes", .doc = "Of shape [boxes, 4]."})
        .input({.name = "labels", .doc = "One for each box.", .optional = true})
        .output({.name = "boxes", .doc = "Those that are kept, as float32."})
        .output({.name = "labels", .doc = "Their labels.", .only_if = "labels"})
        .arg({.name = "angle",
              .type = ArgType::kFloat,
              .doc = "In degrees, counter-clockwise.",
              .required = true,
              .per_sample = true})
        .args(ImageSizes::args("input_shape", "The image's shape before it is turned.", true))
        .arg({.name = "keep_size",
              .type = ArgType::kBool,
              .doc = "As for `rotate`.",
              .default_value = false})
        .arg({.name = "size",
              .type = ArgType::kFloat,
              .doc = "The canvas's height and width, as for `rotate`.",
              .per_sample = true,
              .max_count = 2,
              .min = 1,
              .max = kMaxImageExtent})
        .arg({.name = "bbox_layout",
              .type = ArgType::kString,
              .doc = "`xyXY` for two corners, or `xyWH` for a corner, a width and a height.",
              .default_value = "xyXY"})
        .arg({.name = "bbox_normalized",
              .type = ArgType::kBool,
              .doc = "The boxes are relative to the image, and not in pixels.",
              .default_value = true})
        .arg({.name = "mode",
              .type = ArgType::kString,
              .doc = "Whether a box grows to hold its turned self, keeps its size, or takes the "
                     "mean of those. Sides that are kept swap past 45 degrees.",
              .default_value = "expand",
              .choices = {"expand", "fixed", "halfway"}})
        .arg({.name = "remove_threshold",
              .type = ArgType::kFloat,
              .doc = "The least share of a turned box's area that must lie on the canvas.",
              .default_value = 0.1,
              .min = 0,
              .max = 1})
        .check(check_args)
        .cpu(run));

}  // namespace
}  // namespace feedline::boxes
