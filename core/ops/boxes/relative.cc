// `bb_flip`, `coord_flip` and `bbox_paste`, which follow `flip` and `paste` in coordinates that are
// relative to the image.
#include "ops/boxes/box.h"
#include "ops/image/arguments.h"

namespace feedline::boxes {
namespace {

// Adds the first input's boxes, each changed by the function that `change_of` gives for its sample.
void change_boxes(RunContext& ctx,
                  const std::function<std::function<Box(Box)>(int64_t)>& change_of) {
  const Format format = ctx.args().flag("ltrb") ? Format::kCorners : Format::kCornerAndSize;
  const Batch& output = add_floats_like_input(ctx);
  ctx.for_each_sample([&](int64_t i) {
    std::vector<Box> boxes = boxes_of(ctx.input(), i, format);
    warn_if_inverted(ctx, boxes, "write ltrb=false");
    const auto is_far = [](const Box& box) { return is_in_pixels(box.right, box.bottom); };
    if (std::ranges::any_of(boxes, is_far)) {
      ctx.warn("pixels", cat("some boxes seem to be in pixels", kHowToMakeRelative));
    }
    std::ranges::transform(boxes, boxes.begin(), change_of(i));
    store(boxes, format, output.data<float>(i));
  });
}

Schema changing_boxes(const char* name, const char* doc) {
  return Schema(name, doc)
      .input({.name = "boxes", .doc = "Relative to the image, with 4 numbers for each box."})
      .output({.name = "boxes", .doc = "float32, with the input's shapes and format."})
      .arg({.name = "ltrb",
            .type = ArgType::kBool,
            .doc = "A box is left, top, right and bottom, and not left, top, width and height.",
            .default_value = false});
}

ArgSpec switch_arg(std::string name, std::string doc, int by_default) {
  return {.name = std::move(name),
          .type = ArgType::kInt,
          .doc = std::move(doc),
          .default_value = by_default,
          .per_sample = true};
}

void flip_boxes(RunContext& ctx) {
  const Numbers horizontal = ctx.numbers("horizontal");
  const Numbers vertical = ctx.numbers("vertical");
  change_boxes(ctx, [&](int64_t i) {
    return [flips_x = horizontal.flag(i), flips_y = vertical.flag(i)](Box box) {
      if (flips_x) box = {1 - box.right, box.top, 1 - box.left, box.bottom};
      if (flips_y) box = {box.left, 1 - box.bottom, box.right, 1 - box.top};
      return box;
    };
  });
}

const Registration kBbFlip(
    changing_boxes("bb_flip", "Mirrors boxes as `flip` mirrors their image.")
        .arg(switch_arg("horizontal", "Unless it is 0, left and right are swapped.", 1))
        .arg(switch_arg("vertical", "Unless it is 0, top and bottom are swapped.", 0))
        .cpu(flip_boxes));

void paste_boxes(RunContext& ctx) {
  const Numbers ratio = ctx.numbers("ratio");
  const Numbers paste_x = ctx.numbers("paste_x");
  const Numbers paste_y = ctx.numbers("paste_y");
  change_boxes(ctx, [&](int64_t i) {
    const double scale = 1 / ratio.number(i);
    const double x = paste_x.number(i) * (1 - scale);
    const double y = paste_y.number(i) * (1 - scale);
    return [=](Box box) {
      box = box.scaled(scale, scale);
      return Box{box.left + x, box.top + y, box.right + x, box.bottom + y};
    };
  });
}

const Registration kBboxPaste(
    changing_boxes("bbox_paste", "Moves boxes as `paste` moves their image onto a larger canvas.")
        .arg({.name = "ratio",
              .type = ArgType::kFloat,
              .doc = "The canvas's size over the image's.",
              .required = true,
              .per_sample = true,
              .min = 1})
        .arg(position_arg("paste_x", "The image's place, from 0 at the left to 1 at the right."))
        .arg(position_arg("paste_y", "The image's place, from 0 at the top to 1 at the bottom."))
        .cpu(paste_boxes));

constexpr std::string_view kAxes = "xyz";

void flip_points(RunContext& ctx) {
  std::vector<Numbers> flips;
  std::vector<Numbers> centres;
  for (const char axis : kAxes) {
    flips.push_back(ctx.numbers(std::string("flip_") + axis));
    centres.push_back(ctx.numbers(std::string("center_") + axis));
  }
  const std::string& given = ctx.args().string("layout");
  const Batch& output = add_floats_like_input(ctx);
  ctx.for_each_sample([&](int64_t i) {
    const Shape& shape = output.shape(i);
    const size_t columns = shape.rank() == 0 ? 0 : shape[shape.rank() - 1];
    const std::string_view layout = given.empty() ? kAxes.substr(0, columns) : given;
    std::vector<double> values = values_of(ctx.input(), i);
    require_fit(values.empty() || (columns > 0 && columns == layout.size()),
                "the points have the shape ", shape, ", expected ",
                given.empty() ? "1 to 3" : cat(given.size()), " coordinates along the last axis");
    for (size_t axis = 0; axis < kAxes.size(); ++axis) {
      const double centre = centres[axis].number(i);
      if (!flips[axis].flag(i)) continue;
      for (size_t k = layout.find(kAxes[axis]); k < values.size(); k += columns) {
        values[k] = 2 * centre - values[k];
      }
    }
    std::ranges::copy(values, output.data<float>(i));
  });
}

void check_layout(const GivenArgs& given) {
  const std::string& layout = given.values.string("layout");
  for (const char axis : layout) {
    require(kAxes.find(axis) != kAxes.npos && std::ranges::count(layout, axis) == 1,
            "argument 'layout' is '", layout, "', expected each of x, y and z at most once");
  }
}

std::vector<ArgSpec> args_of_axes() {
  std::vector<ArgSpec> specs;
  for (const char axis : kAxes) {
    specs.push_back(switch_arg(cat("flip_", axis), cat("Unless it is 0, ", axis, " is mirrored."),
                               axis == 'x' ? 1 : 0));
    specs.push_back({.name = cat("center_", axis),
                     .type = ArgType::kFloat,
                     .doc = cat("The ", axis, " that stays in place."),
                     .default_value = 0.5,
                     .per_sample = true});
  }
  return specs;
}

const Registration kCoordFlip(
    Schema("coord_flip", "Mirrors points, such as polygons' vertices, about a centre.")
        .input({.name = "points", .doc = "The last axis has a point's 1 to 3 coordinates."})
        .output({.name = "points", .doc = "float32, with the input's shapes."})
        .args(args_of_axes())
        .arg({.name = "layout",
              .type = ArgType::kString,
              .doc = "The order of the coordinates. If it is empty: `x`, `xy` or `xyz`.",
              .default_value = ""})
        .check(check_layout)
        .cpu(flip_points));

}  // namespace
}  // namespace feedline::boxes
