// `color_twist`, and its parts `hsv`, `hue` and `saturation`.
#include "ops/augment/arguments.h"
#include "ops/augment/coloring.h"
#include "ops/volume/volume.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

Schema twist_schema(const char* name, const char* doc) {
  InputSpec input = image_or_volume_input();
  input.doc = "Images, volumes or sequences with three channels, of any element type.";
  return Schema(name, doc)
      .input(input)
      .output({.name = "images", .doc = "The adjusted images, in the input's layout."})
      .arg({.name = "image_type",
            .type = ArgType::kString,
            .doc = "The order of the channels, in the input and the output.",
            .default_value = "rgb",
            .choices = {"rgb", "bgr"}})
      .arg(output_dtype_arg())
      .cpu_and_gpu(run);
}

ArgSpec hue_arg() {
  return {.name = "hue",
          .type = ArgType::kFloat,
          .doc =
              "Turns the colours about the axis of grays, in degrees: 120 takes red to about "
              "green.",
          .default_value = 0.0,
          .per_sample = true};
}

ArgSpec saturation_arg() {
  return factor_arg("saturation",
                    "Multiplies the distance from the pixel's gray: 0 gives a gray image, and 1 no "
                    "change.");
}

const Registration kColorTwist(
    twist_schema("color_twist",
                 "Adjusts saturation, hue, contrast and brightness, in that order but in one step, "
                 "with no rounding or clipping between them.")
        .args({hue_arg(), saturation_arg(), contrast_arg(), brightness_arg()}));

const Registration kHsv(
    twist_schema("hsv",
                 "Adjusts hue, saturation and value by a linear map, which approximates that "
                 "change in HSV space.")
        .args({hue_arg(), saturation_arg(), factor_arg("value", "Multiplies all values.")}));

const Registration kHue(twist_schema("hue", "Changes the hue of images.").arg(hue_arg()));

const Registration kSaturation(
    twist_schema("saturation", "Changes the saturation of images.").arg(saturation_arg()));

ColorMap saturate(double factor) {
  ColorMap map = ColorMap::uniform(factor);
  for (auto& row : map.rows) {
    for (int c = 0; c < 3; ++c) row[c] += (1 - factor) * kLuma[c];
  }
  return map;
}

// A rotation of the I and Q axes of YIQ, with DALI's coefficients.
ColorMap turn_hue(double degrees) {
  constexpr ColorMap kToYiq = {
      {{kLuma[0], kLuma[1], kLuma[2]}, {0.596, -0.274, -0.321}, {0.211, -0.523, 0.311}}};
  const auto [sin, cos] = sine_and_cosine(degrees);
  if (sin == 0 && cos == 1) return ColorMap::uniform(1);  // Exactly, for the sake of floats.
  return kToYiq.inverse() * ColorMap{{{1, 0, 0}, {0, cos, sin}, {0, -sin, cos}}} * kToYiq;
}

void run(RunContext& ctx) {
  const Numbers hue = ctx.numbers("hue");
  const Numbers saturation = ctx.numbers("saturation");
  const Numbers contrast = ctx.numbers("contrast");
  const Numbers brightness = ctx.numbers(ctx.numbers("value") ? "value" : "brightness");
  const double middle = middle_level(ctx.input().dtype());
  const bool bgr = ctx.args().string("image_type") == "bgr";
  const ColorMap order = bgr ? ColorMap::swap_red_and_blue() : ColorMap::uniform(1);
  recolor_pixels(ctx, {3, 3}, [&](int64_t i) {
    ColorMap map = order;
    if (saturation) map = saturate(saturation.number(i)) * map;
    if (hue) map = turn_hue(hue.number(i)) * map;
    if (contrast) map = ColorMap::contrast(contrast.number(i), middle) * map;
    if (brightness) map = ColorMap::uniform(brightness.number(i)) * map;
    return order * map;
  });
}

}  // namespace
}  // namespace feedline
