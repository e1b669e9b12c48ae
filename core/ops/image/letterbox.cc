#include <algorithm>
#include <cmath>

#include "ops/common/mistakes.h"
#include "ops/image/arguments.h"
#include "ops/image/resizing.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kLetterbox(
    Schema("letterbox",
           "Resizes each image to fit a size with its aspect ratio kept, and pads the rest. The "
           "sizes and places are YOLO's. A point of the input lands at point * scale + offset.")
        .input(image_input())
        .output({.name = "images", .doc = "The padded images, in the input's layout."})
        .output({.name = "scale",
                 .doc = "How much x and y have grown, as float32. They differ slightly, as each "
                        "side is rounded to the nearest pixel.",
                 .on_host = true})
        .output({.name = "offset",
                 .doc = "The (x, y) at which the image starts in the output, as float32.",
                 .on_host = true})
        .arg(required_size_arg())
        .arg(gray_fill_arg("the padding"))
        .arg({.name = "center",
              .type = ArgType::kBool,
              .doc = "Pads both ends alike, with an odd pixel after the image. If false, the "
                     "image lies at the top left.",
              .default_value = true})
        .arg({.name = "scale_up",
              .type = ArgType::kBool,
              .doc = "If false, an image that already fits is only padded.",
              .default_value = true})
        .arg({.name = "stride",
              .type = ArgType::kInt,
              .doc = "If given, whole multiples of this are left out of the padding, so that the "
                     "output may be smaller than `size`.",
              .min = 1,
              .max = kMaxImageExtent})
        .args(resizing_args())
        .output(matrix_output())
        .arg(return_matrix_arg())
        .cpu_and_gpu(run));

// What becomes of one axis of one image.
struct Fit {
  AxisResize resize;
  WindowAxis canvas;  // In the resized image.

  AxisMove move() const {
    return resize.size == 0 ? canvas.move() : resize.move().then(canvas.move());
  }
};

struct ImageFit {
  Fit y;
  Fit x;
};

class Fitting {
 public:
  explicit Fitting(const RunContext& ctx)
      : images_(ctx.input()),
        size_(ctx.numbers("size")),
        stride_(ctx.args().has("stride") ? ctx.args().integer("stride") : 0),
        centers_(ctx.args().flag("center")),
        scales_up_(ctx.args().flag("scale_up")) {}

  ImageFit operator()(int64_t i) const {
    const ImageAxes image = extents_of(images_, i);
    const double height = size_.list(i).front();
    const double width = size_.list(i).back();
    if (image.y * image.x == 0) return {fit(0, 1, height), fit(0, 1, width)};
    double scale = std::min(height / image.y, width / image.x);
    if (!scales_up_) scale = std::min(scale, 1.0);
    return {fit(image.y, scale, height), fit(image.x, scale, width)};
  }

 private:
  // Ties round to even, as they do in Python.
  Fit fit(int64_t extent, double scale, double room) const {
    const auto size =
        extent == 0 ? 0 : static_cast<int64_t>(std::clamp(std::rint(extent * scale), 1.0, room));
    int64_t padding = static_cast<int64_t>(room) - size;
    if (stride_ != 0) padding %= stride_;
    return {{.extent = extent, .end = static_cast<float>(extent), .size = size},
            {centers_ ? -(padding / 2) : 0, size + padding}};
  }

  const Batch& images_;
  Numbers size_;
  int64_t stride_;
  bool centers_;
  bool scales_up_;
};

void add_pairs(RunContext& ctx, const Fitting& fitting, double AxisMove::* member) {
  const Batch& pairs = ctx.add_host_output({DType::kFloat32, 1}, [](int64_t) { return Shape{2}; });
  ctx.for_each_sample([&](int64_t i) {
    const ImageFit fit = fitting(i);
    pairs.data<float>(i)[0] = static_cast<float>(fit.x.move().*member);
    pairs.data<float>(i)[1] = static_cast<float>(fit.y.move().*member);
  });
}

void run(RunContext& ctx) {
  const Fitting fitting(ctx);
  const Batch resized = resize_recipe(ctx, [&](int64_t i, const ImageAxes&) {
    const ImageFit fit = fitting(i);
    return ImageResize{fit.y.resize, fit.x.resize};
  });
  const WindowOutput format = {.dtype = resized.dtype(),
                               .layout = resized.layout(),
                               .fill = ctx.numbers("fill_value"),
                               .fill_name = "fill_value"};
  warn_if_lost_in(ctx, "fill_value", format.dtype);
  add_windows(ctx, resized, format, [&](int64_t i, const ImageAxes&) {
    const ImageFit fit = fitting(i);
    return Window{fit.y.canvas, fit.x.canvas};
  });
  add_pairs(ctx, fitting, &AxisMove::scale);
  add_pairs(ctx, fitting, &AxisMove::offset);
  add_matrices(ctx, [&](int64_t i) {
    const ImageFit fit = fitting(i);
    return map_along_axes(fit.y.move(), fit.x.move());
  });
}

}  // namespace
}  // namespace feedline
