#include "ops/image/sizing.h"

namespace feedline {
namespace {

Demand demand(const RunContext& ctx);

void run(RunContext& ctx);

const Registration kResize(
    Schema("resize",
           "Resizes images, with Pillow's results. A side that is given is rounded to the nearest "
           "pixel; one that follows from the aspect ratio is rounded down, as in torchvision. Both "
           "are at least 1.")
        .input(image_input())
        .output({.name = "images", .doc = "The resized images, in the input's layout."})
        .output({.name = "attrs",
                 .doc = "The height and width of the input, as int32.",
                 .only_if = "save_attrs",
                 .on_host = true})
        .args(sizing_args())
        .args(resizing_args())
        .arg({.name = "save_attrs",
              .type = ArgType::kBool,
              .doc = "Adds the output `attrs`.",
              .default_value = false})
        .output(matrix_output())
        .arg(return_matrix_arg())
        .check(check_sizing_args)
        .reads_window(demand)
        .defers(kResizeRecipe)
        .cpu_and_gpu(run));

Demand demand(const RunContext& ctx) { return resize_demand(ctx, sizing(ctx)); }

void add_input_sizes(RunContext& ctx) {
  const Batch& sizes = ctx.add_host_output({DType::kInt32, 1}, [](int64_t) { return Shape{2}; });
  ctx.for_each_sample([&](int64_t i) {
    const ImageAxes image = extents_of(ctx.input(), i);
    sizes.data<int32_t>(i)[0] = static_cast<int32_t>(image.y);
    sizes.data<int32_t>(i)[1] = static_cast<int32_t>(image.x);
  });
}

void run(RunContext& ctx) {
  const Geometry geometry = sizing(ctx);
  resize_images(ctx, geometry);
  if (ctx.args().flag("save_attrs")) add_input_sizes(ctx);
  add_resize_matrices(ctx, geometry);
}

}  // namespace
}  // namespace feedline
