#include "ops/image/window.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kFlip(
    Schema("flip", "Mirrors images from left to right, from top to bottom, or both.")
        .input(image_input())
        .output({.name = "images", .doc = "The flipped images, in the input's type and layout."})
        .arg({.name = "horizontal",
              .type = ArgType::kInt,
              .doc = "If not 0, left and right change places.",
              .default_value = 1,
              .per_sample = true})
        .arg({.name = "vertical",
              .type = ArgType::kInt,
              .doc = "If not 0, top and bottom change places.",
              .default_value = 0,
              .per_sample = true})
        .output(matrix_output())
        .arg(return_matrix_arg())
        .finishes(kResizeRecipe)
        .cpu_and_gpu(run));

void run(RunContext& ctx) {
  const Numbers horizontal = ctx.numbers("horizontal");
  const Numbers vertical = ctx.numbers("vertical");
  const WindowOutput format = {.dtype = ctx.input().dtype(), .layout = ctx.input().layout()};
  gather_windows(ctx, format, [&](int64_t i, const ImageAxes& image) {
    return Window{{0, image.y, vertical.flag(i)}, {0, image.x, horizontal.flag(i)}};
  });
}

}  // namespace
}  // namespace feedline
