#include <algorithm>

#include "ops/image/resizing.h"

namespace feedline {
namespace {

void check_args(const GivenArgs& given);

template <Device Where>
void run(RunContext& ctx);

const Registration kRandomResizedCrop(
    Schema("random_resized_crop",
           "Crops a window of random area, aspect ratio and position, and resizes it. The window "
           "is drawn as by torchvision's RandomResizedCrop, and no pixel outside it is read.")
        .input(image_input())
        .output({.name = "images",
                 .doc = "The resized windows, in the input's layout. All frames of a sample get "
                        "the same window."})
        .arg({.name = "size",
              .type = ArgType::kInt,
              .doc = "The output's height and width, or one number for both.",
              .required = true,
              .per_sample = true,
              .max_count = 2,
              .min = 1,
              .max = kMaxImageExtent})
        .arg({.name = "random_area",
              .type = ArgType::kFloat,
              .doc = "The least and greatest share of the image's area, drawn uniformly.",
              .default_value = Value::Floats{0.08, 1.0},
              .per_sample = true,
              .min_count = 2,
              .max_count = 2,
              .min = 0})
        .arg({.name = "random_aspect_ratio",
              .type = ArgType::kFloat,
              .doc = "The least and greatest width / height, whose logarithm is drawn uniformly.",
              .default_value = Value::Floats{3.0 / 4, 4.0 / 3},
              .per_sample = true,
              .min_count = 2,
              .max_count = 2,
              .min = 0})
        .arg({.name = "num_attempts",
              .type = ArgType::kInt,
              .doc = "How many windows to draw in search of one that fits. After that, the largest "
                     "central window with an allowed aspect ratio is taken.",
              .default_value = 10,
              .min = 1,
              .max = 10000})
        .args(resizing_args())
        .random()
        .check(check_args)
        .cpu(run<Device::kCpu>)
        .gpu(run<Device::kGpu>));

struct Range {
  double low;
  double high;
};

Range range_of(const char* name, std::span<const double> ends) {
  require(ends[0] > 0 && ends[0] <= ends[1], "argument '", name, "' is ", ends[0], " to ", ends[1],
          ", expected two numbers above 0, the smaller first");
  return {ends[0], ends[1]};
}

Range area_of(std::span<const double> ends) {
  require(ends[0] <= 1, "argument 'random_area' starts at ", ends[0],
          ", expected a share of the image, at most 1");
  return range_of("random_area", ends);
}

void check_args(const GivenArgs& given) {
  area_of(given.values.floats("random_area"));
  range_of("random_aspect_ratio", given.values.floats("random_aspect_ratio"));
}

AxisResize window_axis(int64_t offset, int64_t extent) {
  return {.offset = offset, .extent = extent, .end = static_cast<float>(extent)};
}

// Stored results depend on the order of the draws.
ImageResize draw_window(const ImageAxes& image, Range area, Range ratio, int64_t attempts,
                        Random random) {
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * random.uniform();
  };
  for (int64_t attempt = 0; attempt < attempts; ++attempt) {
    const double pixels = static_cast<double>(image.y * image.x) * uniform(area.low, area.high);
    const double aspect = std::exp(uniform(std::log(ratio.low), std::log(ratio.high)));
    const double height = std::rint(std::sqrt(pixels / aspect));
    const double width = std::rint(std::sqrt(pixels * aspect));
    if (height >= 1 && height <= image.y && width >= 1 && width <= image.x) {
      const auto place = [&](int64_t extent, int64_t room) {
        return window_axis(random.below(room - extent + 1), extent);
      };
      return {place(static_cast<int64_t>(height), image.y),
              place(static_cast<int64_t>(width), image.x)};
    }
  }
  const auto centre = [](double longest, int64_t room) {
    const auto extent = static_cast<int64_t>(std::clamp<double>(std::rint(longest), 1, room));
    return window_axis((room - extent) / 2, extent);
  };
  return {centre(image.x / ratio.low, image.y), centre(image.y * ratio.high, image.x)};
}

template <Device Where>
void run(RunContext& ctx) {
  const Numbers size = ctx.numbers("size");
  const Numbers area = ctx.numbers("random_area");
  const Numbers ratio = ctx.numbers("random_aspect_ratio");
  const int64_t attempts = ctx.args().integer("num_attempts");
  resize_images(ctx, Where, [&](int64_t i, const ImageAxes& image) {
    ImageResize resize =
        draw_window(image, area_of(area.list(i)), range_of("random_aspect_ratio", ratio.list(i)),
                    attempts, ctx.random(i));
    resize.y.size = static_cast<int64_t>(size.list(i).front());
    resize.x.size = static_cast<int64_t>(size.list(i).back());
    return resize;
  });
}

}  // namespace
}  // namespace feedline
