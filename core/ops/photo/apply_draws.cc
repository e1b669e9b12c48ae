// `apply_draws`: the operations that another node has chosen for each sample.
#include <cmath>

#include "data/element.h"
#include "ops/image/image.h"
#include "ops/photo/operation.h"

namespace feedline::photo {
namespace {

constexpr int kColumns = 3;

struct Range {
  double least;
  double most;
};

Range range_of(Kind kind) {
  switch (kind) {
    case Kind::kBrightness:
    case Kind::kColor:
    case Kind::kContrast:
      return {0, kLargestFactor};
    case Kind::kSolarizeAdd:
      return {0, 128};
    case Kind::kGaussianBlur:
      return {0, 10};  // Each pixel reads all that lie within its reach.
    case Kind::kHue:
      return {-0.5, 0.5};
    default:
      return {-kLargestFactor, kLargestFactor};
  }
}

int whole_number(double number, int most, const char* what, int64_t row) {
  require(number >= 0 && number <= most && number == std::floor(number), "row ", row,
          " of 'draws' has the ", what, " ", number, ", expected a whole number from 0 to ", most);
  return static_cast<int>(number);
}

Operation operation_at(const Batch& draws, int64_t sample, int64_t row) {
  const auto column = [&](int k) {
    return load_as<double>(draws.dtype(), draws.data(sample), row * kColumns + k);
  };
  const auto kind =
      static_cast<Kind>(whole_number(column(0), static_cast<int>(Kind::kHue), "operation", row));
  const auto [least, most] = range_of(kind);
  const double value = column(1);
  require(value >= least && value <= most, "row ", row, " of 'draws' has the value ", value,
          ", expected ", least, " to ", most, " for operation ", static_cast<int>(kind));
  const int sampling = whole_number(column(2), static_cast<int>(Sampling::kCubic), "sampling", row);
  return {kind, value, static_cast<Sampling>(sampling)};
}

Canvas canvas_of(const ImageAxes& extents, std::span<const double> fill) {
  require_fit(fill.size() == 1 || std::ssize(fill) == extents.channels,
              "argument 'fill_value' has ", fill.size(),
              " values, expected 1 or one for each of the ", extents.channels, " channels");
  Canvas canvas = {.height = static_cast<double>(extents.y),
                   .width = static_cast<double>(extents.x),
                   .has_fill = true};
  for (size_t c = 0; c < 3; ++c) canvas.fill[c] = static_cast<uint8_t>(fill[c % fill.size()]);
  return canvas;
}

void run(RunContext& ctx) {
  const Batch& draws = ctx.input(1);
  require(draws.rank() == 2, "input 'draws' has rank ", draws.rank(),
          ", expected 2: a row for each operation");
  const Batch& output = add_photo_output(ctx);
  const Numbers fill = ctx.numbers("fill_value");
  std::vector<Chain> chains(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const Shape& shape = draws.shape(i);
    require(shape[1] == kColumns, "input 'draws' has shape ", shape, ", expected rows of ",
            kColumns, " numbers");
    const Canvas canvas = canvas_of(extents_of(ctx.input(), i), fill.list(i));
    Chain chain;  // A sample that fails on a later row gets none of it.
    for (int64_t row = 0; row < shape[0]; ++row) {
      append_edits(operation_at(draws, i, row), canvas, chain);
    }
    chains[i] = std::move(chain);
  });
  run_chains(ctx, chains, output);
}

const Registration kApplyDraws(
    Schema("apply_draws",
           "Applies a list of RandAugment's operations to each sample. It repeats what a recipe "
           "gave with `return_draws`, or carries out a policy of your own.")
        .input(photo_input())
        .input({.name = "draws",
                .doc = "A row for each operation, in order: its number, its value, and its "
                       "sampling (0 nearest, 1 linear, 2 cubic). The manual's page on recipes "
                       "lists the numbers.",
                .on_host = true})
        .output(photo_output())
        .arg({.name = "fill_value",
              .type = ArgType::kInt,
              .doc = "What lies outside the image: a level for each channel, or one for all.",
              .default_value = 0,
              .per_sample = true,
              .max_count = 3,
              .min = 0,
              .max = 255})
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline::photo
