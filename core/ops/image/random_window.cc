#include "ops/image/random_window.h"

#include <algorithm>
#include <cmath>

namespace feedline {
namespace {

struct Range {
  double low;
  double high;
};

// One number stands for both ends.
Range range_of(const char* name, std::span<const double> ends) {
  require(ends[0] > 0 && ends[0] <= ends.back(), "argument '", name, "' is ", ends[0], " to ",
          ends.back(), ", expected two numbers above 0, the smaller first");
  return {ends[0], ends.back()};
}

Range area_of(std::span<const double> ends) {
  require(ends[0] <= 1, "argument 'random_area' starts at ", ends[0],
          ", expected a share of the image, at most 1");
  return range_of("random_area", ends);
}

}  // namespace

std::vector<ArgSpec> RandomWindow::args() {
  return {{.name = "random_area",
           .type = ArgType::kFloat,
           .doc = "The least and greatest share of the image's area, drawn uniformly. One number "
                  "fixes it.",
           .default_value = Value::Floats{0.08, 1.0},
           .per_sample = true,
           .max_count = 2,
           .min = 0},
          {.name = "random_aspect_ratio",
           .type = ArgType::kFloat,
           .doc = "The least and greatest width / height, whose logarithm is drawn uniformly. One "
                  "number fixes it.",
           .default_value = Value::Floats{3.0 / 4, 4.0 / 3},
           .per_sample = true,
           .max_count = 2,
           .min = 0},
          {.name = "num_attempts",
           .type = ArgType::kInt,
           .doc = "How many windows to draw in search of one that fits. After that, the largest "
                  "central window with an allowed aspect ratio is taken.",
           .default_value = 10,
           .min = 1,
           .max = 10000}};
}

void RandomWindow::check(const GivenArgs& given) {
  area_of(given.values.floats("random_area"));
  range_of("random_aspect_ratio", given.values.floats("random_aspect_ratio"));
}

RandomWindow::RandomWindow(const RunContext& ctx)
    : ctx_(ctx),
      area_(ctx.numbers("random_area")),
      ratio_(ctx.numbers("random_aspect_ratio")),
      attempts_(ctx.args().integer("num_attempts")) {}

// Stored results depend on the order of the draws.
Rect RandomWindow::operator()(int64_t sample, int64_t height, int64_t width) const {
  const Range area = area_of(area_.list(sample));
  const Range ratio = range_of("random_aspect_ratio", ratio_.list(sample));
  Random random = ctx_.random(sample);
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * random.uniform();
  };
  for (int64_t attempt = 0; attempt < attempts_; ++attempt) {
    const double pixels = static_cast<double>(height * width) * uniform(area.low, area.high);
    const double aspect = std::exp(uniform(std::log(ratio.low), std::log(ratio.high)));
    const double rows = std::rint(std::sqrt(pixels / aspect));
    const double columns = std::rint(std::sqrt(pixels * aspect));
    if (rows >= 1 && rows <= height && columns >= 1 && columns <= width) {
      Rect window = {.height = static_cast<int64_t>(rows), .width = static_cast<int64_t>(columns)};
      window.y = random.below(height - window.height + 1);
      window.x = random.below(width - window.width + 1);
      return window;
    }
  }
  const auto side = [](double longest, int64_t room) {
    return static_cast<int64_t>(std::clamp<double>(std::rint(longest), 1, room));
  };
  const int64_t rows = side(width / ratio.low, height);
  const int64_t columns = side(height * ratio.high, width);
  return {(height - rows) / 2, (width - columns) / 2, rows, columns};
}

}  // namespace feedline
