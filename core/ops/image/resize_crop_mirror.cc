#include "ops/image/crop_window.h"
#include "ops/image/sizing.h"
#include "ops/volume/resampling.h"

namespace feedline {
namespace {

constexpr int64_t kHorizontal = 1;
constexpr int64_t kVertical = 2;
constexpr int64_t kDepthwise = 4;

Geometry geometry(const RunContext& ctx) {
  return [whole = sizing(ctx), crop = CropWindow(ctx), mirror = ctx.numbers("mirror")](
             int64_t i, const ImageAxes& image) {
    ImageResize resize = whole(i, image);
    Window window = crop(i, {.y = resize.y.size, .x = resize.x.size});
    window.y.flipped = (mirror.integer(i) & kVertical) != 0;
    window.x.flipped = (mirror.integer(i) & kHorizontal) != 0;
    resize.y.kept = window.y;
    resize.x.kept = window.x;
    return resize;
  };
}

AxesGeometry volume_geometry(const RunContext& ctx) {
  return [whole = ExactSizing(ctx), crop = CropWindow(ctx), mirror = ctx.numbers("mirror")](
             int64_t i, const Shape& extents) {
    std::vector<ResizedAxis> axes = whole(i, extents);
    auto [z, slice] = crop.in_volume(i, {.z = axes[0].size, .y = axes[1].size, .x = axes[2].size});
    z.flipped = (mirror.integer(i) & kDepthwise) != 0;
    slice.y.flipped = (mirror.integer(i) & kVertical) != 0;
    slice.x.flipped = (mirror.integer(i) & kHorizontal) != 0;
    axes[0].kept = z;
    axes[1].kept = slice.y;
    axes[2].kept = slice.x;
    return axes;
  };
}

Demand demand(const RunContext& ctx) { return resize_demand(ctx, geometry(ctx)); }

void warn_if_mirrored_in_depth(RunContext& ctx) {
  const Numbers mirror = ctx.numbers("mirror");
  ctx.for_each_sample([&](int64_t i) {
    if ((mirror.integer(i) & kDepthwise) != 0) {
      ctx.warn("mirror", "the 4 in argument 'mirror' has no effect, as images have no depth");
    }
  });
}

void run(RunContext& ctx) {
  if (has_depth(ctx.input())) {
    const AxesGeometry boxes = volume_geometry(ctx);
    resize_volumes(ctx, boxes);
    return add_resized_volume_matrices(ctx, boxes);
  }
  check_sizing_of_images(ctx);
  CropWindow::check_for_images(ctx);
  warn_if_mirrored_in_depth(ctx);
  const Geometry windows = geometry(ctx);
  resize_images(ctx, windows);
  add_resize_matrices(ctx, windows);
}

const Registration kResizeCropMirror(
    Schema("resize_crop_mirror",
           "Gives the bytes of `resize`, then `crop`, then `flip`, and computes only the pixels "
           "that it keeps.")
        .input(image_or_volume_input())
        .output({.name = "images", .doc = "The windows of the resized images."})
        .args(volume_sizing_args())
        .args(resizing_args())
        .args(CropWindow::volume_args())
        .arg({.name = "mirror",
              .type = ArgType::kInt,
              .doc = "A sum: 1 swaps left and right, 2 top and bottom, and 4 a volume's front and "
                     "back.",
              .default_value = 0,
              .per_sample = true,
              .min = 0,
              .max = kHorizontal | kVertical | kDepthwise})
        .output(volume_matrix_output())
        .arg(return_matrix_arg())
        .check(check_sizing_args)
        .check(CropWindow::check)
        .reads_window(demand)
        .defers(kResizeRecipe)
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
