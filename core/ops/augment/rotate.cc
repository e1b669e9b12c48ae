#include "ops/augment/rotate.h"

#include "ops/volume/volume.h"
#include "ops/volume/warping.h"

namespace feedline {

Canvas canvas_around(Canvas image, SineAndCosine turn) {
  if (turn.cos == 0) return {image.width, image.height};
  if (image.height == 0 || image.width == 0) return image;
  const auto side = [&](double along, double across) {
    const double span = std::abs(turn.cos) * along + std::abs(turn.sin) * across;
    const auto pixels = static_cast<int64_t>(along + 2 * std::ceil((span - along) / 2));
    require_fit(pixels <= kMaxImageExtent, "the rotated image has a side of ", pixels,
                " pixels, expected at most ", kMaxImageExtent);
    return std::max<int64_t>(pixels, 1);
  };
  return {side(image.height, image.width), side(image.width, image.height)};
}

namespace {

void run(RunContext& ctx);

void check_args(const GivenArgs& args) {
  require(!args.has("size") || !args.values.flag("keep_size"),
          "arguments 'size' and 'keep_size' exclude each other");
}

const Registration kRotate(
    Schema("rotate",
           "Rotates images or volumes about their centres. By default the canvas grows to hold the "
           "whole image, as with Pillow's and torchvision's `expand`.")
        .input(image_or_volume_input())
        .output({.name = "images", .doc = "The rotated images, in the input's layout."})
        .arg({.name = "angle",
              .type = ArgType::kFloat,
              .doc = "In degrees, counter-clockwise for an image.",
              .required = true,
              .per_sample = true})
        .arg({.name = "keep_size",
              .type = ArgType::kBool,
              .doc = "Keeps the input's size, which cuts off the corners.",
              .default_value = false})
        .args(volume_warping_args())
        .arg({.name = "axis",
              .type = ArgType::kFloat,
              .doc = "The direction (x, y, z) that a volume turns about, which it needs. About "
                     "(0, 0, 1), a positive angle turns the x axis towards the y axis.",
              .per_sample = true,
              .min_count = 3,
              .max_count = 3})
        .output(volume_matrix_output())
        .arg(return_matrix_arg())
        .check(check_args)
        .cpu_and_gpu(run));

AffineMap rotation(Canvas input, Canvas output, SineAndCosine turn) {
  const auto [sin, cos] = turn;
  return {cos, -sin, (input.width - cos * output.width + sin * output.height) / 2,
          sin, cos,  (input.height - sin * output.width - cos * output.height) / 2};
}

void run(RunContext& ctx) {
  if (has_depth(ctx.input())) return rotate_volumes(ctx);
  refuse_values_for_depth(ctx, "size");
  warn_of_missing_depth(ctx, "axis");
  const Numbers angle = ctx.numbers("angle");
  const bool keep_size = ctx.args().flag("keep_size");
  const auto canvas = [&](int64_t i, Canvas input) {
    return keep_size ? input : canvas_around(input, sine_and_cosine(angle.number(i)));
  };
  const auto map = [&](int64_t i, Canvas input, Canvas output) {
    return rotation(input, output, sine_and_cosine(angle.number(i)));
  };
  warp_images(ctx, {canvas, map});
}

}  // namespace
}  // namespace feedline
