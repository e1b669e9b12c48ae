// `brightness_contrast`, and its halves `brightness` and `contrast`.
#include "ops/augment/arguments.h"
#include "ops/augment/coloring.h"
#include "ops/common/elements.cuh"
#include "ops/common/mistakes.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

Schema levels_schema(const char* name, const char* doc) {
  return Schema(name, doc)
      .input(
          {.name = "images", .doc = "Images, or any other tensors: each element is treated alone."})
      .output({.name = "images", .doc = "The adjusted images, in the input's layout."})
      .arg(output_dtype_arg())
      .cpu_and_gpu(run);
}

std::vector<ArgSpec> brightness_args() {
  return {brightness_arg(),
          factor_arg("brightness_shift",
                     "Added last, as a share of the output type's white: its largest value for "
                     "integers, and 1 for floats.",
                     0)};
}

std::vector<ArgSpec> contrast_args() {
  return {contrast_arg(),
          {.name = "contrast_center",
           .type = ArgType::kFloat,
           .doc = "The middle level, which `contrast` leaves unchanged. By default half of the "
                  "input type's white: 128 for uint8, and 0.5 for floats.",
           .per_sample = true,
           .min = -0x1p64,
           .max = 0x1p64}};
}

const Registration kBrightnessContrast(
    levels_schema("brightness_contrast",
                  "Adjusts contrast and brightness. Each value becomes brightness * (center + "
                  "contrast * (value - center)) + brightness_shift * white.")
        .args(brightness_args())
        .args(contrast_args()));

const Registration kBrightness(
    levels_schema("brightness", "Each value becomes brightness * value + brightness_shift * white.")
        .args(brightness_args()));

const Registration kContrast(
    levels_schema("contrast", "Each value becomes center + contrast * (value - center).")
        .args(contrast_args()));

struct Adjust {
  float factor;
  float offset;

  // A factor of 0 must not spread NaN.
  FDL_HOST_DEVICE float operator()(float value) const {
    return factor == 0 ? offset : offset + factor * value;
  }
};

void run(RunContext& ctx) {
  const TypePair types = types_of(ctx);
  const Numbers brightness = ctx.numbers("brightness");
  const Numbers shift = ctx.numbers("brightness_shift");
  const Numbers contrast = ctx.numbers("contrast");
  const Numbers center = ctx.numbers("contrast_center");
  warn_if_meant_for_unit_range(ctx, "contrast_center");
  map_elements(ctx, types.to, [&](int64_t i) {
    ColorMap map = ColorMap::uniform(1);
    if (contrast) {
      const double level = center ? center.number(i) : middle_level(types.from);
      map = ColorMap::contrast(contrast.number(i), level);
    }
    if (brightness) {
      map = ColorMap::uniform(brightness.number(i), shift.number(i) * white_level(types.to)) * map;
    }
    return Adjust{static_cast<float>(map.rows[0][0]), static_cast<float>(map.rows[0][3])};
  });
}

}  // namespace
}  // namespace feedline
