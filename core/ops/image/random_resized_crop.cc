#include "ops/image/arguments.h"
#include "ops/image/random_window.h"
#include "ops/image/resizing.h"

namespace feedline {
namespace {

Demand demand(const RunContext& ctx);

void run(RunContext& ctx);

const Registration kRandomResizedCrop(
    Schema("random_resized_crop",
           "Crops a window of random area, aspect ratio and position, and resizes it. The window "
           "is drawn as by torchvision's RandomResizedCrop, and no pixel outside it is read.")
        .input(image_input())
        .output({.name = "images",
                 .doc = "The resized windows, in the input's layout. All frames of a sample get "
                        "the same window."})
        .arg(required_size_arg())
        .args(RandomWindow::args())
        .args(resizing_args())
        .output(matrix_output())
        .arg(return_matrix_arg())
        .random()
        .check(RandomWindow::check)
        .reads_window(demand)
        .defers(kResizeRecipe)
        .cpu_and_gpu(run));

Geometry geometry(const RunContext& ctx) {
  return [size = ctx.numbers("size"), draw = RandomWindow(ctx)](int64_t i, const ImageAxes& image) {
    const auto axis = [](int64_t offset, int64_t extent, double side) {
      return AxisResize{.offset = offset,
                        .extent = extent,
                        .end = static_cast<float>(extent),
                        .size = static_cast<int64_t>(side)};
    };
    const Rect window = draw(i, image.y, image.x);
    return ImageResize{axis(window.y, window.height, size.list(i).front()),
                       axis(window.x, window.width, size.list(i).back())};
  };
}

Demand demand(const RunContext& ctx) { return resize_demand(ctx, geometry(ctx)); }

void run(RunContext& ctx) {
  const Geometry windows = geometry(ctx);
  resize_images(ctx, windows);
  add_resize_matrices(ctx, windows);
}

}  // namespace
}  // namespace feedline
