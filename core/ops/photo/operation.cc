#include "ops/photo/operation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace feedline::photo {
namespace {

using Map = std::array<double, 6>;

Map rotation(double degrees, const Canvas& canvas) {
  const double radians = (degrees - 360 * std::floor(degrees / 360)) * (std::numbers::pi / 180);
  // Pillow keeps 15 decimals, which makes right angles exact.
  const double cos = std::round(std::cos(radians) * 1e15) / 1e15;
  const double sin = std::round(std::sin(radians) * 1e15) / 1e15;
  const double x = canvas.width / 2;
  const double y = canvas.height / 2;
  return {cos, -sin, sin * y - cos * x + x, sin, cos, -sin * x - cos * y + y};
}

Map map_of(const Operation& operation, const Canvas& canvas) {
  const double value = operation.value;
  switch (operation.kind) {
    case Kind::kShearX:
      return {1, value, 0, 0, 1, 0};
    case Kind::kShearY:
      return {1, 0, 0, value, 1, 0};
    case Kind::kTranslateX:
      return {1, 0, -value, 0, 1, 0};
    case Kind::kTranslateY:
      return {1, 0, 0, 0, 1, -value};
    default:
      return rotation(value, canvas);
  }
}

// For a slanted map, Pillow finds the nearest pixel with 16 bits on either side of the point,
// provided that is enough for the corners. Rounding the map alike picks the same pixels.
void round_as_pillow_does(Map& map, const Canvas& canvas) {
  if (map[1] == 0 && map[3] == 0) return;
  for (const double* row : {&map[0], &map[3]}) {
    for (const double x : {0.0, canvas.width}) {
      for (const double y : {0.0, canvas.height}) {
        if (std::abs(x * row[0] + y * row[1] + row[2]) >= 0x1p15) return;
      }
    }
  }
  const auto rounded = [](double value) { return std::floor(value * 0x1p16 + 0.5) * 0x1p-16; };
  for (double* row : {&map[0], &map[3]}) {
    const double at_first_centre = rounded(row[2] + row[0] / 2 + row[1] / 2);
    row[0] = rounded(row[0]);
    row[1] = rounded(row[1]);
    row[2] = at_first_centre - row[0] / 2 - row[1] / 2;
  }
}

Edit warp_for(const Operation& operation, const Canvas& canvas) {
  Map map = map_of(operation, canvas);
  Edit edit = {{Action::kWarpCubic}};
  if (operation.sampling == Sampling::kNearest) {
    edit.step.action = Action::kWarpNearest;
    if (!canvas.as_tensor) round_as_pillow_does(map, canvas);
  } else if (operation.sampling == Sampling::kLinear) {
    const Action soft = canvas.has_fill ? Action::kWarpOverFill : Action::kWarpOverBlack;
    edit.step.action = canvas.as_tensor ? soft : Action::kWarpLinear;
  }
  std::ranges::copy(map, edit.map);
  std::ranges::copy(canvas.fill, edit.fill);
  return edit;
}

// Pillow's Gaussian is three box blurs along each axis. This is the radius, with its fraction, of a
// box that has a third of the variance (Gwosdek, Grewenig, Bruhn and Weickert, 2011).
float box_radius(float sigma) {
  const float variance = sigma * sigma / 3;
  const float whole = std::floor((std::sqrt(12 * variance + 1) - 1) / 2);
  const float missing = (2 * whole + 1) * (3 * variance - whole * (whole + 1));
  return whole + missing / (6 * ((whole + 1) * (whole + 1) - variance));
}

}  // namespace

void append_edits(const Operation& operation, const Canvas& canvas, Chain& chain) {
  const double value = operation.value;
  const auto add = [&](Action action, double amount = 0) {
    chain.push_back({{action, static_cast<float>(amount)}});
  };
  const auto add_factor = [&](Action action) {
    if (value != 1) add(action, value);
  };
  switch (operation.kind) {
    case Kind::kIdentity:
      return;
    case Kind::kShearX:
    case Kind::kShearY:
    case Kind::kTranslateX:
    case Kind::kTranslateY:
    case Kind::kRotate:
      if (value != 0) chain.push_back(warp_for(operation, canvas));
      return;
    case Kind::kBrightness:
      return add_factor(Action::kBrightness);
    case Kind::kColor:
      return add_factor(Action::kSaturation);
    case Kind::kContrast:
      return add_factor(Action::kContrast);
    case Kind::kSharpness:
      return add_factor(Action::kSharpness);
    case Kind::kPosterize:
      return add(Action::kPosterize, std::clamp(value, 0.0, 8.0));
    case Kind::kSolarize: {
      const double threshold = std::clamp(value, 0.0, 256.0);
      return add(Action::kSolarize,
                 std::ceil(canvas.as_tensor ? static_cast<float>(threshold) : threshold));
    }
    case Kind::kAutocontrast:
      return add(Action::kAutocontrast);
    case Kind::kEqualize:
      return add(Action::kEqualize);
    case Kind::kInvert:
      return add(Action::kInvert);
    case Kind::kSolarizeAdd:
      return add(Action::kSolarizeAdd, value);
    case Kind::kGaussianBlur:
      for (int k = 0; k < 6; ++k) {
        add(k < 3 ? Action::kBlurAcross : Action::kBlurDown, box_radius(static_cast<float>(value)));
      }
      return;
    case Kind::kHue:
      return add(Action::kHue, std::trunc(value * 255));
  }
}

ArgSpec return_draws_arg() {
  return {.name = "return_draws",
          .type = ArgType::kBool,
          .doc = "Also say what was done to each sample.",
          .default_value = false};
}

OutputSpec draws_output() {
  return {
      .name = "draws",
      .doc =
          "A row of float64 for each operation that was applied, in order: its number, its "
          "value, and its sampling (0 nearest or none, 1 linear, 2 cubic). The manual's page on "
          "recipes lists the numbers.",
      .only_if = "return_draws",
      .on_host = true};
}

void add_draws_output(RunContext& ctx, const std::vector<std::vector<Operation>>& drawn,
                      const std::vector<std::vector<int>>* chain_numbers) {
  const Batch& draws = ctx.add_host_output({DType::kFloat64, 2}, [&](int64_t i) {
    return Shape{std::ssize(drawn[i]), chain_numbers != nullptr ? 4 : 3};
  });
  ctx.for_each_sample([&](int64_t i) {
    auto* out = draws.data<double>(i);
    for (size_t k = 0; k < drawn[i].size(); ++k) {
      *out++ = static_cast<int>(drawn[i][k].kind);
      *out++ = drawn[i][k].value;
      *out++ = static_cast<int>(drawn[i][k].sampling);
      if (chain_numbers != nullptr) *out++ = (*chain_numbers)[i][k];
    }
  });
}

}  // namespace feedline::photo
