#include "ops/image/sizing.h"

#include <algorithm>
#include <array>

#include "ops/volume/sizes.h"

namespace feedline {
namespace {

ArgSpec corner_arg(const char* name, const char* doc) {
  ArgSpec spec = size_arg(name, doc, -kMaxImageExtent, 2);
  spec.min_count = 2;
  return spec;
}

using Pair = std::array<double, 2>;  // y, then x.

enum class Mode : uint8_t { kDefault, kStretch, kNotLarger, kNotSmaller };

// `wanted` and `limit` are 0 where there is none.
Pair output_size(const Pair& region, const Pair& wanted, const Pair& limit, Mode mode) {
  const auto nearest = [](double side) { return std::max(std::round(side), 1.0); };
  // The given proportions, with `side` along one axis.
  const auto scaled = [&](const Pair& shape, int axis, double side) {
    Pair size;
    size[axis] = nearest(side);
    size[1 - axis] = std::max(std::floor(side * shape[1 - axis] / shape[axis]), 1.0);
    return size;
  };
  const bool keeps_ratio = mode == Mode::kNotLarger || mode == Mode::kNotSmaller;
  const int given = (wanted[0] != 0) + (wanted[1] != 0);
  Pair size;
  if (given == 1 && mode != Mode::kStretch) {
    const int axis = wanted[0] != 0 ? 0 : 1;
    size = scaled(region, axis, wanted[axis]);
  } else if (given == 2 && keeps_ratio) {
    const bool y_grows_more = wanted[0] * region[1] > wanted[1] * region[0];
    const int axis = y_grows_more == (mode == Mode::kNotSmaller) ? 0 : 1;
    size = scaled(region, axis, wanted[axis]);
  } else {
    for (const int axis : {0, 1}) size[axis] = nearest((wanted[axis] != 0 ? wanted : region)[axis]);
  }

  const auto excess = [&](int axis) { return limit[axis] != 0 ? size[axis] / limit[axis] : 0; };
  const int tighter = excess(0) > excess(1) ? 0 : 1;
  for (const int axis : {tighter, 1 - tighter}) {
    if (excess(axis) <= 1) continue;
    const double side = std::max(std::floor(limit[axis]), 1.0);
    if (keeps_ratio) size = scaled(size, axis, side);
    size[axis] = side;
  }
  return size;
}

class Sizing {
 public:
  explicit Sizing(const RunContext& ctx)
      : size_(ctx.numbers("size")),
        height_(ctx.numbers("resize_y")),
        width_(ctx.numbers("resize_x")),
        limit_(ctx.numbers("max_size")),
        roi_start_(ctx.numbers("roi_start")),
        roi_end_(ctx.numbers("roi_end")),
        roi_relative_(ctx.args().flag("roi_relative")) {
    const std::string& mode = ctx.args().string("mode");
    if (mode == "stretch") mode_ = Mode::kStretch;
    if (mode == "not_larger") mode_ = Mode::kNotLarger;
    if (mode == "not_smaller") mode_ = Mode::kNotSmaller;
    if (Numbers side = ctx.numbers("resize_longer")) {
      size_ = std::move(side);
      mode_ = Mode::kNotLarger;
    }
    if (Numbers side = ctx.numbers("resize_shorter")) {
      size_ = std::move(side);
      mode_ = Mode::kNotSmaller;
    }
  }

  ImageResize operator()(int64_t i, const ImageAxes& image) const {
    std::array<AxisResize, 2> axes = {region(i, 0, image.y), region(i, 1, image.x)};
    const Pair wanted = size_ ? pair(size_, i) : Pair{pair(height_, i)[0], pair(width_, i)[0]};
    const Pair size =
        output_size({axes[0].end - axes[0].start, axes[1].end - axes[1].start},
                    {std::abs(wanted[0]), std::abs(wanted[1])}, pair(limit_, i), mode_);
    require_fit(std::max(size[0], size[1]) <= kMaxImageExtent, "the output would be ", size[0],
                " by ", size[1], ", expected sides of at most ", kMaxImageExtent);
    for (const int axis : {0, 1}) {
      axes[axis].size = static_cast<int64_t>(size[axis]);
      axes[axis].reversed ^= wanted[axis] < 0;
    }
    return {axes[0], axes[1]};
  }

 private:
  static Pair pair(const Numbers& numbers, int64_t i) {
    if (!numbers) return {};
    const auto list = numbers.list(i);
    return {list.front(), list.back()};
  }

  AxisResize region(int64_t i, int axis, int64_t extent) const {
    const auto whole = static_cast<float>(extent);
    if (!roi_start_) return {.extent = extent, .end = whole};
    const double unit = roi_relative_ ? extent : 1;
    const auto start = static_cast<float>(roi_start_.list(i)[axis] * unit);
    const auto end = static_cast<float>(roi_end_.list(i)[axis] * unit);
    check_region(start, end, extent);
    return {.extent = extent,
            .start = std::min(start, end),
            .end = std::max(start, end),
            .reversed = end < start};
  }

  Numbers size_;
  Numbers height_;
  Numbers width_;
  Numbers limit_;
  Numbers roi_start_;
  Numbers roi_end_;
  bool roi_relative_;
  Mode mode_ = Mode::kDefault;
};

AxisResize in_single_precision(const ResizedAxis& axis, int64_t extent) {
  const auto start = static_cast<float>(axis.start);
  const auto end = std::max(static_cast<float>(axis.end), std::nextafter(start, HUGE_VALF));
  return {
      .extent = extent, .start = start, .end = end, .size = axis.size, .reversed = axis.reversed};
}

}  // namespace

std::vector<ArgSpec> sizing_args() {
  return {size_arg("size",
                   "The output's height and width, or one number for both. `mode` decides a "
                   "side given as 0. A negative one flips that axis.",
                   -kMaxImageExtent, 2),
          size_arg("resize_x", "The width alone, in place of `size`.", -kMaxImageExtent),
          size_arg("resize_y", "The height alone, in place of `size`.", -kMaxImageExtent),
          size_arg("resize_shorter", "The shorter side; the aspect ratio is kept.", 0),
          size_arg("resize_longer", "The longer side; the aspect ratio is kept.", 0),
          {.name = "mode",
           .type = ArgType::kString,
           .doc = "How the size is met. A side that is not given follows the aspect ratio under "
                  "`default`, and stays as it is under `stretch`. `not_larger` and "
                  "`not_smaller` keep the aspect ratio, and fit inside the size or cover it.",
           .default_value = "default",
           .choices = {"default", "stretch", "not_larger", "not_smaller"}},
          size_arg("max_size",
                   "A limit on the height and width, or one for both; 0 is none. Under the "
                   "modes `default` and `stretch` it cuts each side separately; otherwise the "
                   "aspect ratio is kept.",
                   0, 2),
          corner_arg("roi_start",
                     "The (y, x) at which the region to resize starts. As with Pillow's `box`, "
                     "it may be fractional, and the filter reads the pixels around the region. "
                     "Beyond the image its edge repeats."),
          corner_arg("roi_end",
                     "The (y, x) at which the region ends. An end before the start flips that "
                     "axis."),
          {.name = "roi_relative",
           .type = ArgType::kBool,
           .doc = "The region is in fractions of the image's height and width, not in pixels.",
           .default_value = false},
          {.name = "subpixel_scale",
           .type = ArgType::kBool,
           .doc = "Rounds each side to the nearest and keeps the exact scale, by showing a little "
                  "more or less than the region. Otherwise the whole region maps to the size.",
           .default_value = false}};
}

void check_sizing_args(const GivenArgs& given) {
  const int by_side = given.has("resize_shorter") + given.has("resize_longer");
  const bool by_axis = given.has("resize_x") || given.has("resize_y") || given.has("resize_z");
  const int ways = by_side + given.has("size") + by_axis;
  require(ways == 1, "the size is given in ", ways, " ways, expected one of 'size', 'resize_x' ",
          "and/or 'resize_y', 'resize_shorter' and 'resize_longer'");
  require(by_side == 0 || given.values.string("mode") == "default",
          "argument 'mode' cannot be combined with 'resize_shorter' or 'resize_longer'");
  require(given.has("roi_start") == given.has("roi_end"),
          "arguments 'roi_start' and 'roi_end' must be given together");
}

Geometry sizing(const RunContext& ctx) {
  if (!ctx.args().flag("subpixel_scale")) return Sizing(ctx);
  return [exact = ExactSizing(ctx)](int64_t i, const ImageAxes& image) {
    const std::vector<ResizedAxis> axes = exact(i, {image.y, image.x});
    return ImageResize{in_single_precision(axes[0], image.y),
                       in_single_precision(axes[1], image.x)};
  };
}

}  // namespace feedline
