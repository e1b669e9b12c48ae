#include <algorithm>

#include "ops/common/mistakes.h"
#include "ops/image/arguments.h"
#include "ops/image/window.h"

namespace feedline {
namespace {

// The products are in single precision, as DALI's are, since the fractions are dropped.
WindowAxis canvas_around(int64_t extent, double ratio, double least, double position) {
  const double grown = static_cast<float>(ratio) * static_cast<float>(extent);
  require_fit(grown <= kMaxImageExtent, "the canvas would have a side of ", grown,
              " pixels, expected at most ", kMaxImageExtent);
  const int64_t size = std::max(static_cast<int64_t>(std::max(grown, least)), extent);
  const auto before =
      static_cast<int64_t>(static_cast<float>(position) * static_cast<float>(size - extent));
  return {-std::min(before, size - extent), size};
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const WindowOutput format = {.dtype = input.dtype(),
                               .layout = input.layout(),
                               .fill = ctx.numbers("fill_value"),
                               .fill_name = "fill_value"};
  warn_if_lost_in(ctx, "fill_value", format.dtype);
  const Numbers ratio = ctx.numbers("ratio");
  const Numbers least = ctx.numbers("min_canvas_size");
  const Numbers y = ctx.numbers("paste_y");
  const Numbers x = ctx.numbers("paste_x");
  const Numbers channels = ctx.numbers("n_channels");
  gather_windows(ctx, format, [&](int64_t i, const ImageAxes& image) {
    if (channels) {
      require_fit(image.channels == channels.integer(i), "the image has ", image.channels,
                  " channels, but argument 'n_channels' is ", channels.integer(i));
    }
    return Window{canvas_around(image.y, ratio.number(i), least.number(i), y.number(i)),
                  canvas_around(image.x, ratio.number(i), least.number(i), x.number(i))};
  });
}

const Registration kPaste(
    Schema("paste",
           "Puts each image on a larger canvas of one colour, as detectors do to zoom out. The "
           "canvas's size and the image's place are rounded down.")
        .input(image_input())
        .output({.name = "images", .doc = "The canvases, in the input's type and layout."})
        .arg({.name = "ratio",
              .type = ArgType::kFloat,
              .doc = "How many times higher and wider than the image the canvas is.",
              .required = true,
              .per_sample = true,
              .min = 1,
              .max = kMaxImageExtent})
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "The canvas's colour: a value for each channel, or one for all.",
              .required = true,
              .per_sample = true,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg(position_arg("paste_x", "Where the image lies, from 0 (left) to 1 (right)."))
        .arg(position_arg("paste_y", "Where the image lies, from 0 (top) to 1 (bottom)."))
        .arg({.name = "min_canvas_size",
              .type = ArgType::kFloat,
              .doc = "The least height and width of the canvas.",
              .default_value = 0.0,
              .per_sample = true,
              .min = 0,
              .max = kMaxImageExtent})
        .arg({.name = "n_channels",
              .type = ArgType::kInt,
              .doc = "If given, an image with another number of channels is refused.",
              .min = 1})
        .output(matrix_output())
        .arg(return_matrix_arg())
        .finishes(kResizeRecipe)
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
