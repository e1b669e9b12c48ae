#include "ops/image/window.h"

namespace feedline {
namespace {

template <Device Where>
void run(RunContext& ctx);

const Registration kCrop(
    Schema("crop", "Cuts a window out of each image, by default from its centre.")
        .input(image_input())
        .output({.name = "images", .doc = "The windows, in the input's layout."})
        .args(CropWindow::args())
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "The output's element type, by default the input's. Values reach another type "
                     "by way of float32, and are rounded and saturated as by `cast`."})
        .check(CropWindow::check)
        .cpu(run<Device::kCpu>)
        .gpu(run<Device::kGpu>));

template <Device Where>
void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const WindowOutput format = {
      .dtype = ctx.args().has("dtype") ? ctx.args().dtype("dtype") : input.dtype(),
      .layout = input.layout(),
      .fill = ctx.numbers("fill_values")};
  gather_windows(ctx, Where, format, CropWindow(ctx));
}

}  // namespace
}  // namespace feedline
