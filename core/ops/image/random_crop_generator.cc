#include <cmath>

#include "op/common_args.h"
#include "ops/image/image.h"
#include "ops/image/random_window.h"

namespace feedline {
namespace {

Rect draw_window(const RandomWindow& draw, const Batch& shapes, int64_t sample) {
  const std::vector<double> shape = coordinates_of(shapes, sample, "shapes");
  require(shapes.rank() == 1 && (shape.size() == 2 || shape.size() == 3), "the input has shape ",
          shapes.shape(sample), ", expected a height, a width and perhaps a number of channels");
  for (const double side : {shape[0], shape[1]}) {
    require(side >= 0 && side <= kMaxImageExtent && side == std::floor(side), "the input holds ",
            side, ", expected a whole number of pixels, at most ", kMaxImageExtent);
  }
  const Rect whole = {0, 0, static_cast<int64_t>(shape[0]), static_cast<int64_t>(shape[1])};
  return whole.height * whole.width == 0 ? whole : draw(sample, whole.height, whole.width);
}

void run(RunContext& ctx) {
  const RandomWindow draw(ctx);
  const auto pair = [](int64_t) { return Shape{2}; };
  const Batch& anchors = ctx.add_host_output({DType::kInt32, 1}, pair);
  const Batch& sizes = ctx.add_host_output({DType::kInt32, 1}, pair);
  ctx.for_each_sample([&](int64_t i) {
    const Rect window = draw_window(draw, ctx.input(), i);
    anchors.data<int32_t>(i)[0] = static_cast<int32_t>(window.y);
    anchors.data<int32_t>(i)[1] = static_cast<int32_t>(window.x);
    sizes.data<int32_t>(i)[0] = static_cast<int32_t>(window.height);
    sizes.data<int32_t>(i)[1] = static_cast<int32_t>(window.width);
  });
}

const Registration kRandomCropGenerator(
    Schema("random_crop_generator",
           "Draws the window that random_resized_crop would, for `slice` or decoders.image_slice "
           "with the `axes` 0 and 1.")
        .input({.name = "shapes",
                .doc = "The height and width of each image, and perhaps its number of channels.",
                .on_host = true})
        .output({.name = "anchor", .doc = "The window's (y, x), as int32.", .on_host = true})
        .output({.name = "shape", .doc = "Its height and width, as int32.", .on_host = true})
        .args(RandomWindow::args())
        .random()
        .check(RandomWindow::check)
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
