#include <limits>

#include "op/common_args.h"
#include "ops/common/mistakes.h"
#include "ops/image/crop_window.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

// The arithmetic is in single precision.
ArgSpec float_arg(const char* name, const char* doc, double default_value, bool per_channel) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = default_value,
          .per_sample = per_channel,
          .max_count = per_channel ? kAnyCount : 1,
          .min = std::numeric_limits<float>::lowest(),
          .max = std::numeric_limits<float>::max()};
}

const Registration kCropMirrorNormalize(
    Schema("crop_mirror_normalize",
           "Crops, mirrors, normalizes and changes the type and layout in one step. Each value "
           "becomes (value - mean) / std * scale + shift, computed in float32.")
        .input(image_or_volume_input())
        .output({.name = "images", .doc = "The normalized windows, or whole images."})
        .args(CropWindow::volume_args())
        .args(CropWindow::out_of_bounds_args())
        .arg({.name = "mirror",
              .type = ArgType::kInt,
              .doc = "If not 0, left and right change places after the crop.",
              .default_value = 0,
              .per_sample = true})
        .arg(float_arg("mean",
                       "Subtracted from the input, in its units (0 to 255 for uint8): a value for "
                       "each channel, or one for all.",
                       0, true))
        .arg(float_arg("std", "Divides the difference; given like `mean`.", 1, true))
        .arg(float_arg("scale", "Multiplies the quotient.", 1, false))
        .arg(float_arg("shift", "Added last.", 0, false))
        .arg(
            dtype_arg("The output's element type. Integers are rounded and saturated as by `cast`.",
                      "float32"))
        .arg({.name = "output_layout",
              .type = ArgType::kString,
              .doc = "The order of the output's axes; empty for the input's. Frames come first "
                     "unless it says otherwise, and a volume's depth comes before its height.",
              .default_value = "CHW",
              .choices = {"CHW", "HWC", "FCHW", "FHWC", "CFHW", "", "CDHW", "DHWC", "FCDHW",
                          "FDHWC", "CFDHW"}})
        .arg({.name = "pad_output",
              .type = ArgType::kBool,
              .doc = "Adds channels of `fill_values` up to a power of two.",
              .default_value = false})
        .output(volume_matrix_output())
        .arg(return_matrix_arg())
        .check(CropWindow::check)
        .reads_window(CropWindow::demand)
        .finishes(kResizeRecipe)
        .cpu_and_gpu(run));

std::string output_layout(const std::string& input, std::string wanted) {
  if (wanted.empty()) return input;
  if (input.find('D') == std::string::npos) {
    require(wanted.find('D') == std::string::npos, "argument 'output_layout' is '", wanted,
            "', but the input's layout '", input, "' has no depth");
  } else if (wanted.find('D') == std::string::npos) {
    wanted.insert(wanted.find('H'), "D");
  }
  const bool has_frames = input.find('F') != std::string::npos;
  if (wanted.find('F') == std::string::npos) return has_frames ? "F" + wanted : wanted;
  require(has_frames, "argument 'output_layout' is '", wanted, "', but the input's layout '", input,
          "' has no frames");
  return wanted;
}

void run(RunContext& ctx) {
  const Args& args = ctx.args();
  const WindowOutput format = {
      .dtype = args.dtype("dtype"),
      .layout = output_layout(ctx.input().layout(), args.string("output_layout")),
      .fill = ctx.numbers("fill_values"),
      .pad_channels = args.flag("pad_output"),
      .mean = ctx.numbers("mean"),
      .std = ctx.numbers("std"),
      .scale = static_cast<float>(args.floats("scale")[0]),
      .shift = static_cast<float>(args.floats("shift")[0])};
  warn_if_meant_for_unit_range(ctx, "mean");
  if (format.scale == 1) warn_if_meant_for_unit_range(ctx, "std");
  warn_if_lost_in(ctx, "fill_values", format.dtype);
  const CropWindow crop(ctx);
  const Numbers mirror = ctx.numbers("mirror");
  if (CropWindow::cuts_depth(ctx)) {
    return gather_volume_windows(ctx, format, [&](int64_t i, const VolumeAxes& volume) {
      VolumeWindow window = crop.in_volume(i, volume);
      window.slice.x.flipped = mirror.flag(i);
      return window;
    });
  }
  CropWindow::check_for_images(ctx);
  gather_windows(ctx, format, [&](int64_t i, const ImageAxes& image) {
    Window window = crop(i, image);
    window.x.flipped = mirror.flag(i);
    return window;
  });
}

}  // namespace
}  // namespace feedline
