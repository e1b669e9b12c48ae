// `boxes.sanitize` and `boxes.select`: dropping objects, with all that belongs to them.
#include "ops/boxes/box.h"
#include "ops/boxes/rows.h"

namespace feedline::boxes {
namespace {

void require_size_of_image(const Batch& masks, int64_t sample, Size image) {
  const size_t height = masks.layout().find('H');
  const size_t width = masks.layout().find('W');
  if (height == std::string::npos || width == std::string::npos) return;
  const Shape& shape = masks.shape(sample);
  require_fit(shape[height] == image.height && shape[width] == image.width,
              "the masks have the shape ", shape, ", but the image has a height of ", image.height,
              " and a width of ", image.width);
}

void sanitize(RunContext& ctx) {
  const Args& args = ctx.args();
  const Format format = format_of(args);
  const ImageSizes sizes(ctx, "shape");
  const double min_size = args.floats("min_size")[0];
  const double min_area = args.floats("min_area")[0];
  const double min_visibility = args.floats("min_visibility")[0];
  const bool clips = args.flag("clip");
  std::vector<std::vector<Box>> kept(ctx.size());
  Rows rows(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const Size image = sizes.of(i);
    const std::vector<Box> boxes = boxes_of(ctx.input(), i, format);
    warn_unless_pixels(ctx, boxes);
    if (ctx.num_inputs() > 1) require_row_for_each_box(ctx.input(1), i, boxes.size(), "labels");
    if (ctx.num_inputs() > 2) {
      require_row_for_each_box(ctx.input(2), i, boxes.size(), "masks");
      require_size_of_image(ctx.input(2), i, image);
    }
    for (int32_t k = 0; k < std::ssize(boxes); ++k) {
      const Box box = clips ? boxes[k].clipped_to(image) : boxes[k];
      const bool is_inside =
          box.left >= 0 && box.top >= 0 && box.right <= image.width && box.bottom <= image.height;
      const bool is_large = box.width() >= min_size && box.height() >= min_size &&
                            box.area() >= min_area &&
                            box.area() >= min_visibility * boxes[k].area();
      if (!is_inside || !is_large) continue;
      kept[i].push_back(box);
      rows[i].push_back(k);
    }
    ctx.count("dropped_boxes", std::ssize(boxes) - std::ssize(rows[i]));
  });
  add_boxes(ctx, kept, format);
  for (size_t k = 1; k < ctx.num_inputs(); ++k) add_rows(ctx, ctx.input(k), rows);
  if (args.flag("return_indices")) add_indices(ctx, rows);
}

const Registration kSanitize(
    Schema("boxes.sanitize",
           "Clips boxes to their image, and drops those that are then too small, with their labels "
           "and masks. The boxes and labels stay on the host, and the masks where they are.")
        .input({.name = "boxes", .doc = "In pixels, of shape [boxes, 4].", .on_host = true})
        .input({.name = "labels",
                .doc = "Of any type, with an entry for each box along the first axis.",
                .optional = true,
                .on_host = true})
        .input({.name = "masks",
                .doc = "The same for masks of shape [boxes, height, width], or for keypoints.",
                .optional = true})
        .output({.name = "boxes", .doc = "Those that are kept, as float32.", .on_host = true})
        .output({.name = "labels", .doc = "Their labels.", .only_if = "labels", .on_host = true})
        .output({.name = "masks", .doc = "Their masks.", .only_if = "masks"})
        .output({.name = "indices",
                 .doc = "Their places in the input, as int32.",
                 .only_if = "return_indices",
                 .on_host = true})
        .args(ImageSizes::args("shape", "The image's shape.", true))
        .arg(format_arg())
        .arg({.name = "min_size",
              .type = ArgType::kFloat,
              .doc = "The least width and height of a box that is kept.",
              .default_value = 1.0,
              .min = 0})
        .arg({.name = "min_area",
              .type = ArgType::kFloat,
              .doc = "Its least area.",
              .default_value = 1.0,
              .min = 0})
        .arg({.name = "min_visibility",
              .type = ArgType::kFloat,
              .doc = "The least share of its area that lies in the image.",
              .default_value = 0.0,
              .min = 0,
              .max = 1})
        .arg({.name = "clip",
              .type = ArgType::kBool,
              .doc = "If false, a box that reaches outside the image is dropped.",
              .default_value = true})
        .arg({.name = "return_indices",
              .type = ArgType::kBool,
              .doc = "Adds the output `indices`, for boxes.select and segmentation.select_masks.",
              .default_value = false})
        .follows_any_input()
        .cpu_and_gpu(sanitize));

void select(RunContext& ctx) {
  const Batch& data = ctx.input();
  const Batch& indices = ctx.input(1);
  require(data.rank() > 0, "the samples are scalars, expected an axis that counts the objects");
  require(indices.rank() <= 1, "the indices have rank ", indices.rank(), ", expected a list");
  Rows rows(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const int64_t count = std::min<int64_t>(data.shape(i)[0], INT32_MAX);
    for (const double index : values_of(indices, i)) {
      require_fit(index >= 0 && index < count && index == std::floor(index), "the index ", index,
                  " names none of the ", count, " objects");
      rows[i].push_back(static_cast<int32_t>(index));
    }
  });
  add_rows(ctx, data, rows);
}

const Registration kSelect(
    Schema("boxes.select",
           "Keeps what belongs to the boxes that boxes.sanitize or random_bbox_crop has kept.")
        .input({.name = "data",
                .doc = "Keypoints, masks or anything else whose first axis counts the boxes."})
        .input({.name = "indices", .doc = "Places along that axis.", .on_host = true})
        .output({.name = "data", .doc = "Those entries, in the order of `indices`."})
        .cpu_and_gpu(select));

}  // namespace
}  // namespace feedline::boxes
