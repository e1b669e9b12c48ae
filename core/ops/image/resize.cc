#include "ops/image/sizing.h"
#include "ops/volume/resampling.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

Demand demand(const RunContext& ctx);

void run(RunContext& ctx);

Schema resize_schema(const char* name) {
  return Schema(name,
                "Resizes images, with Pillow's results, or volumes. A side that is given is "
                "rounded to the nearest pixel. One that follows from the aspect ratio is rounded "
                "down for an image, as in torchvision. Both are at least 1.")
      .input(image_or_volume_input())
      .output({.name = "images", .doc = "The resized images, in the input's layout."})
      .output({.name = "attrs",
               .doc = "The height and width of the input, after a volume's depth, as int32.",
               .only_if = "save_attrs",
               .on_host = true})
      .args(volume_sizing_args())
      .args(resizing_args())
      .arg({.name = "save_attrs",
            .type = ArgType::kBool,
            .doc = "Adds the output `attrs`.",
            .default_value = false})
      .output(volume_matrix_output())
      .arg(return_matrix_arg())
      .check(check_sizing_args)
      .reads_window(demand)
      .defers(kResizeRecipe)
      .cpu_and_gpu(run);
}

const Registration kResize(resize_schema("resize"));
const Registration kExperimentalResize(resize_schema("experimental.resize"));

Demand demand(const RunContext& ctx) { return resize_demand(ctx, sizing(ctx)); }

void add_input_sizes(RunContext& ctx) {
  if (!ctx.args().flag("save_attrs")) return;
  const Batch& input = ctx.input();
  const std::string_view axes = has_depth(input) ? "DHW" : "HW";
  const Batch& sizes =
      ctx.add_host_output({DType::kInt32, 1}, [&](int64_t) { return Shape{std::ssize(axes)}; });
  ctx.for_each_sample([&](int64_t i) {
    const Shape extents = volume_shape(volume_extents(input.shape(i), input.layout()), axes);
    std::ranges::copy(extents, sizes.data<int32_t>(i));
  });
}

// Volumes are resized at once, even where images would be left to the next operator.
void run(RunContext& ctx) {
  if (has_depth(ctx.input())) {
    const AxesGeometry geometry = ExactSizing(ctx);
    resize_volumes(ctx, geometry);
    add_input_sizes(ctx);
    return add_resized_volume_matrices(ctx, geometry);
  }
  check_sizing_of_images(ctx);
  const Geometry geometry = sizing(ctx);
  resize_images(ctx, geometry);
  add_input_sizes(ctx);
  add_resize_matrices(ctx, geometry);
}

}  // namespace
}  // namespace feedline
