#include "ops/image/crop_window.h"
#include "ops/image/sizing.h"

namespace feedline {
namespace {

constexpr int64_t kHorizontal = 1;
constexpr int64_t kVertical = 2;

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

Demand demand(const RunContext& ctx) { return resize_demand(ctx, geometry(ctx)); }

void run(RunContext& ctx) {
  const Geometry windows = geometry(ctx);
  resize_images(ctx, windows);
  add_resize_matrices(ctx, windows);
}

const Registration kResizeCropMirror(
    Schema("resize_crop_mirror",
           "Gives the bytes of `resize`, then `crop`, then `flip`, and computes only the pixels "
           "that it keeps.")
        .input(image_input())
        .output({.name = "images", .doc = "The windows of the resized images."})
        .args(sizing_args())
        .args(resizing_args())
        .args(CropWindow::args())
        .arg({.name = "mirror",
              .type = ArgType::kInt,
              .doc = "1 swaps left and right, 2 top and bottom, and 3 both.",
              .default_value = 0,
              .per_sample = true,
              .min = 0,
              .max = kHorizontal | kVertical})
        .output(matrix_output())
        .arg(return_matrix_arg())
        .check(check_sizing_args)
        .check(CropWindow::check)
        .reads_window(demand)
        .defers(kResizeRecipe)
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
