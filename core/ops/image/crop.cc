#include "op/common_args.h"
#include "ops/common/mistakes.h"
#include "ops/image/crop_window.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kCrop(
    Schema("crop", "Cuts a window out of each image or volume, by default from its centre.")
        .input(image_or_volume_input())
        .output({.name = "images", .doc = "The windows, in the input's layout."})
        .args(CropWindow::volume_args())
        .args(CropWindow::out_of_bounds_args())
        .arg(dtype_arg("The output's element type, by default the input's. Values are converted as "
                       "by `cast`, from the types that float32 holds exactly."))
        .output(volume_matrix_output())
        .arg(return_matrix_arg())
        .check(CropWindow::check)
        .reads_window(CropWindow::demand)
        .finishes(kResizeRecipe)
        .cpu_and_gpu(run));

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const WindowOutput format = {.dtype = ctx.args().dtype_or(input.dtype()),
                               .layout = input.layout(),
                               .fill = ctx.numbers("fill_values")};
  const bool exact_as_float = size_of(input.dtype()) <= 2 || input.dtype() == DType::kFloat32;
  if (format.dtype != input.dtype() && !exact_as_float) {
    fail(Status::kWrongType, "argument 'dtype' would take the ", input.dtype(),
         " input through float32 and lose digits; leave it out, and use cast");
  }
  warn_if_lost_in(ctx, "fill_values", format.dtype);
  if (CropWindow::cuts_depth(ctx)) {
    return gather_volume_windows(ctx, format,
                                 std::bind_front(&CropWindow::in_volume, CropWindow(ctx)));
  }
  CropWindow::check_for_images(ctx);
  gather_windows(ctx, format, CropWindow(ctx));
}

}  // namespace
}  // namespace feedline
