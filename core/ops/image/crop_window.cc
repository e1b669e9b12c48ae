#include "ops/image/crop_window.h"

#include <cmath>

#include "op/common_args.h"
#include "ops/image/arguments.h"
#include "ops/tensor/bounds_policy.h"

namespace feedline {

std::vector<ArgSpec> CropWindow::args() {
  return {size_arg("crop",
                   "The window's height and width, or one number for both. Fractions are dropped. "
                   "A side that is 0 or not given is the image's.",
                   0, 2),
          size_arg("crop_h", "The height alone, in place of `crop`.", 0),
          size_arg("crop_w", "The width alone, in place of `crop`.", 0),
          position_arg("crop_pos_y", "Where the window lies, from 0 (top) to 1 (bottom)."),
          position_arg("crop_pos_x", "Where the window lies, from 0 (left) to 1 (right)."),
          {.name = "rounding",
           .type = ArgType::kString,
           .doc = "How the window's first pixel follows from position * (image - window). `round` "
                  "takes the nearest and settles ties as torchvision's center_crop does; "
                  "`truncate` drops the fraction.",
           .default_value = "round",
           .choices = {"round", "truncate"}}};
}

std::vector<ArgSpec> CropWindow::volume_args() {
  std::vector<ArgSpec> specs = with_depth(
      args(), "crop", "Of three numbers, the first is the depth, or else the number of frames.");
  specs.push_back(size_arg("crop_d", "The depth alone, in place of `crop`.", 0));
  specs.push_back(position_arg("crop_pos_z", "Where the window lies, from 0 (front) to 1 (back)."));
  return specs;
}

std::vector<ArgSpec> CropWindow::out_of_bounds_args() {
  return {{.name = "out_of_bounds_policy",
           .type = ArgType::kString,
           .doc = "What to do with a window that is larger than the image: fail, fill the rest "
                  "with `fill_values`, or cut the window down. `constant` is `pad`.",
           .default_value = "error",
           .choices = {"error", "pad", "trim_to_shape", "constant"}},
          {.name = "fill_values",
           .type = ArgType::kFloat,
           .doc = "What padding holds in the output: a value for each channel, or one for all.",
           .default_value = 0.0,
           .per_sample = true,
           .max_count = kAnyCount,
           .non_finite = true}};
}

void CropWindow::check(const GivenArgs& given) {
  given.at_most_one_of({"crop", "crop_d"});
  given.at_most_one_of({"crop", "crop_h"});
  given.at_most_one_of({"crop", "crop_w"});
  if (!given.has("crop") && !given.has("crop_d")) {
    given.warn_if_given("crop_pos_z", "without 'crop' or 'crop_d'");
  }
  if (!given.has("crop") && !given.has("crop_h")) {
    given.warn_if_given("crop_pos_y", "without 'crop' or 'crop_h'");
  }
  if (!given.has("crop") && !given.has("crop_w")) {
    given.warn_if_given("crop_pos_x", "without 'crop' or 'crop_w'");
  }
  const bool pads_channels = given.values.has("pad_output") && given.values.flag("pad_output");
  if (!tensor::is_padding_policy(text_of(given.values, "out_of_bounds_policy")) && !pads_channels) {
    given.warn_if_given("fill_values", "unless 'out_of_bounds_policy' is 'pad'");
  }
}

Demand CropWindow::demand(const RunContext& ctx) {
  return [crop = CropWindow(ctx)](int64_t sample, int64_t height, int64_t width) {
    const ImageAxes image = {.y = height, .x = width};
    return part_inside(crop(sample, image), image);
  };
}

bool CropWindow::cuts_depth(const RunContext& ctx) {
  if (has_depth(ctx.input())) return true;
  if (ctx.input().layout().find('F') == std::string::npos) return false;
  if (const Batch* sizes = ctx.per_sample("crop")) {
    for (int64_t i = 0; i < ctx.size(); ++i) {
      if (sizes->elements(i) == 3) return true;
    }
  }
  const Value* size = ctx.args().find("crop");
  return (size != nullptr && size->size() == 3) || ctx.numbers("crop_d");
}

void CropWindow::check_for_images(RunContext& ctx) {
  refuse_values_for_depth(ctx, "crop");
  warn_of_missing_depth(ctx, "crop_d");
  warn_of_missing_depth(ctx, "crop_pos_z", 0.5);
}

CropWindow::CropWindow(const RunContext& ctx)
    : size_(ctx.numbers("crop")),
      depth_(ctx.numbers("crop_d")),
      height_(ctx.numbers("crop_h")),
      width_(ctx.numbers("crop_w")),
      z_(ctx.numbers("crop_pos_z")),
      y_(ctx.numbers("crop_pos_y")),
      x_(ctx.numbers("crop_pos_x")),
      truncates_(ctx.args().string("rounding") == "truncate"),
      policy_(text_of(ctx.args(), "out_of_bounds_policy")),
      is_volume_(ctx.num_inputs() != 0 && has_depth(ctx.input())),
      pads_(tensor::is_padding_policy(policy_)),
      trims_(policy_ == "trim_to_shape") {}

WindowAxis CropWindow::place(double size, double position, int64_t room) const {
  require(size == 0 || size >= 1, "a side of the window is ", size,
          ", expected pixels, not a fraction of the image");
  const int64_t extent = size >= 1 ? static_cast<int64_t>(size) : room;
  if (extent > room && trims_) return {0, room};
  double start = position * static_cast<double>(room - extent);
  // torchvision rounds a crop's ties to even, but puts the odd pixel of padding after the image.
  if (!truncates_) start = start >= 0 ? std::rint(start) : std::floor(start + 0.5);
  return {static_cast<int64_t>(start), extent};
}

Window CropWindow::operator()(int64_t sample, const ImageAxes& image) const {
  const auto side = [&](const Numbers& alone) { return alone ? alone.number(sample) : 0; };
  const std::span<const double> sizes = size_ ? size_.list(sample) : std::span<const double>();
  const double height = size_ ? sizes[sizes.size() == 3 ? 1 : 0] : side(height_);
  const double width = size_ ? sizes.back() : side(width_);
  const Window window = {place(height, y_.number(sample), image.y),
                         place(width, x_.number(sample), image.x)};
  require_fit(pads_ || (window.y.size <= image.y && window.x.size <= image.x), "the window is ",
              window.y.size, " high and ", window.x.size, " wide, but the image is ", image.y,
              " high and ", image.x, " wide; ", advice());
  return window;
}

VolumeWindow CropWindow::in_volume(int64_t sample, const VolumeAxes& volume) const {
  double depth = depth_ ? depth_.number(sample) : 0;
  if (size_) {
    const std::span<const double> sizes = size_.list(sample);
    if (sizes.size() == 3 || (sizes.size() == 1 && is_volume_)) depth = sizes[0];
  }
  const WindowAxis z = place(depth, z_.number(sample), volume.z);
  require_fit(pads_ || z.size <= volume.z, "the window is ", z.size, " deep, but the input is ",
              volume.z, " deep; ", advice());
  return {z, (*this)(sample, {.y = volume.y, .x = volume.x})};
}

const char* CropWindow::advice() const {
  return policy_.empty() ? "the operator 'crop' can pad or trim"
                         : "resize it first, or set 'out_of_bounds_policy'";
}

}  // namespace feedline
