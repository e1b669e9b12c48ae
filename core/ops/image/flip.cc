#include "ops/volume/windows.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kFlip(Schema("flip", "Mirrors images or volumes along any of their axes.")
                             .input(image_or_volume_input())
                             .output({.name = "images",
                                      .doc = "The flipped images, in the input's type and layout."})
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
                             .arg({.name = "depthwise",
                                   .type = ArgType::kInt,
                                   .doc = "If not 0, a volume's front and back change places.",
                                   .default_value = 0,
                                   .per_sample = true})
                             .output(volume_matrix_output())
                             .arg(return_matrix_arg())
                             .finishes(kResizeRecipe)
                             .cpu_and_gpu(run));

void run(RunContext& ctx) {
  const Numbers horizontal = ctx.numbers("horizontal");
  const Numbers vertical = ctx.numbers("vertical");
  const WindowOutput format = {.dtype = ctx.input().dtype(), .layout = ctx.input().layout()};
  if (has_depth(ctx.input())) {
    const Numbers depthwise = ctx.numbers("depthwise");
    return gather_volume_windows(ctx, format, [&](int64_t i, const VolumeAxes& volume) {
      return VolumeWindow{{0, volume.z, depthwise.flag(i)},
                          {{0, volume.y, vertical.flag(i)}, {0, volume.x, horizontal.flag(i)}}};
    });
  }
  warn_of_missing_depth(ctx, "depthwise");
  gather_windows(ctx, format, [&](int64_t i, const ImageAxes& image) {
    return Window{{0, image.y, vertical.flag(i)}, {0, image.x, horizontal.flag(i)}};
  });
}

}  // namespace
}  // namespace feedline
