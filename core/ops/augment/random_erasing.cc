// `random_erasing`: boxes drawn as by torchvision's and timm's `RandomErasing`.
#include "ops/augment/random_erasing.h"

#include "data/strided.h"
#include "op/run_context.h"
#include "ops/common/convert.h"
#include "ops/common/mistakes.h"
#include "ops/image/layout_warning.h"
#include "ops/random/normal.h"

namespace feedline::erasing {
namespace {

constexpr int kAttempts = 10;
constexpr int kMostBoxes = 64;

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

ArgSpec range_arg(const char* name, const char* doc, Value::Floats ends, double max) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = std::move(ends),
          .min_count = 2,
          .max_count = 2,
          .min = 0,
          .max = max};
}

ArgSpec count_arg(const char* name, const char* doc, std::optional<Value> default_value) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = std::move(default_value),
          .min = 0,
          .max = kMostBoxes};
}

const Registration kRandomErasing(
    Schema("random_erasing",
           "Paints over random boxes, as torchvision's and timm's `RandomErasing` do. A box that "
           "does not fit in ten attempts is left out.")
        .input(image_input())
        .output({.name = "images", .doc = "The same shapes, type and layout."})
        .arg({.name = "probability",
              .type = ArgType::kFloat,
              .doc = "The chance that a sample gets any box.",
              .default_value = 0.5,
              .per_sample = true,
              .min = 0,
              .max = 1})
        .arg(range_arg("scale",
                       "The range of a box's share of the image's area. It is divided by the "
                       "number of boxes.",
                       {0.02, 0.33}, 1))
        .arg(range_arg("ratio", "The range of a box's height over its width.", {0.3, 3.3},
                       HUGE_VAL))
        .arg({.name = "mode",
              .type = ArgType::kString,
              .doc = "What a box holds: `fill_value`, a random colour, or noise in each element. "
                     "The last two are standard normal, which suits normalized images.",
              .default_value = "const",
              .choices = {"const", "rand", "pixel"}})
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "For the mode `const`: one value, or one for each channel.",
              .default_value = 0.0,
              .per_sample = true,
              .max_count = kAnyCount,
              .non_finite = true})
        .arg(count_arg("min_count", "The least number of boxes.", 1))
        .arg(count_arg("max_count", "The largest number of boxes, by default `min_count`.", {}))
        .check(check_args)
        .random()
        .cpu_and_gpu(run));

int64_t max_count_of(const Args& args) {
  return args.integer(args.has("max_count") ? "max_count" : "min_count");
}

void check_args(const GivenArgs& given) {
  const Args& args = given.values;
  for (const char* name : {"scale", "ratio"}) {
    require(args.floats(name)[0] <= args.floats(name)[1], "argument '", name, "' is ",
            join(args.floats(name), " to "), ", expected the lesser first");
  }
  require(args.floats("ratio")[0] > 0, "argument 'ratio' starts at 0, expected a positive number");
  require(args.integer("min_count") <= max_count_of(args), "argument 'max_count' is ",
          max_count_of(args), ", expected at least 'min_count', which is ",
          args.integer("min_count"));
  if (args.string("mode") != "const") given.warn_if_given("fill_value", "unless 'mode' is 'const'");
}

// It is empty if none fits.
Rect draw_box(Random& random, const Args& args, const ImageAxes& image, int64_t num_boxes) {
  const auto between = [&](double low, double high) {
    return std::lerp(low, high, random.uniform());
  };
  const Value::Floats& scale = args.floats("scale");
  const Value::Floats& ratio = args.floats("ratio");
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = between(scale[0], scale[1]) * image.y * image.x / num_boxes;
    const double aspect = std::exp(between(std::log(ratio[0]), std::log(ratio[1])));
    const double height = std::rint(std::sqrt(area * aspect));
    const double width = std::rint(std::sqrt(area / aspect));
    if (!(height < image.y && width < image.x)) continue;
    Rect box = {.height = static_cast<int64_t>(height), .width = static_cast<int64_t>(width)};
    box.y = random.below(image.y - box.height + 1);
    box.x = random.below(image.x - box.width + 1);
    return box;
  }
  return {};
}

// The patches of a batch, with the table of their colours.
class Painting {
 public:
  Painting(const RunContext& ctx, const Batch& output)
      : ctx_(ctx),
        output_(output),
        mode_(ctx.args().string("mode")),
        probability_(ctx.numbers("probability")),
        fill_value_(ctx.numbers("fill_value")),
        patches_(ctx.size()) {}

  void draw(int64_t sample) {
    const Args& args = ctx_.args();
    const ImageAxes image = extents_of(output_, sample);
    const int64_t values = std::ssize(fill_value_.list(sample));
    require_fit(values == 1 || values == image.channels || mode_ != "const",
                "argument 'fill_value' has ", values, " values, expected 1 or one for each of the ",
                image.channels, " channels");
    Random random = ctx_.random(sample);
    if (random.uniform() >= probability_.number(sample) || output_.elements(sample) == 0) return;
    const int64_t least = args.integer("min_count");
    const int64_t count = least + random.below(max_count_of(args) - least + 1);
    for (int64_t k = 0; k < count; ++k) {
      const Rect box = draw_box(random, args, image, count);
      const Random noise(random.below(INT64_MAX), 0);
      if (box.height > 0 && box.width > 0) add_patch(sample, image, box, noise);
    }
  }

  const std::vector<Patch>& patches_of(int64_t sample) const { return patches_[sample]; }
  const std::vector<double>& colours() const { return colours_; }

 private:
  void add_patch(int64_t sample, const ImageAxes& image, const Rect& box, const Random& noise) {
    const int64_t first_colour = mode_ == "pixel" ? -1 : std::ssize(colours_);
    const std::span<const double> fill = fill_value_.list(sample);
    for (int64_t c = 0; first_colour >= 0 && c < image.channels; ++c) {
      colours_.push_back(mode_ == "rand" ? draws::standard_normal(noise.bits_at(c))
                                         : fill[c % fill.size()]);
    }
    const ImageAxes strides = strides_of(output_, sample);
    const int64_t offset = (box.y * strides.y + box.x * strides.x) * size_of(output_.dtype());
    patches_[sample].push_back({output_.data(sample) + offset, strides, image.frames,
                                Divisor(image.channels), Divisor(box.height), Divisor(box.width),
                                noise, first_colour});
  }

  const RunContext& ctx_;
  const Batch& output_;
  const std::string& mode_;
  Numbers probability_;
  Numbers fill_value_;
  std::vector<std::vector<Patch>> patches_;  // By sample.
  std::vector<double> colours_;
};

void warn_of_mistakes(RunContext& ctx) {
  const DType dtype = ctx.input().dtype();
  const std::string& mode = ctx.args().string("mode");
  if (mode == "const") {
    warn_if_lost_in(ctx, "fill_value", dtype);
  } else if (!is_floating(dtype)) {
    ctx.warn("mode", cat("mode '", mode, "' draws values around 0, which are nearly black in ",
                         dtype, "; erase after normalizing"));
  }
  ctx.for_each_sample([&](int64_t i) { warn_if_channels_seem_first(ctx, i); });
}

Runs copying(const Batch& input, const Batch& output, int64_t sample) {
  return {input.data(sample), output.data(sample), 1, output.bytes(sample)};
}

// A copy, and then a launch for each sample's first box, one for its second, and so on.
void erase_on_stream(RunContext& ctx, const Batch& output, const Painting& painting) {
  std::vector<Runs> copies;
  std::vector<std::vector<Patch>> layers;
  ctx.for_each_sample([&](int64_t i) {
    if (output.bytes(i) > 0) copies.push_back(copying(ctx.input(), output, i));
    const std::vector<Patch>& patches = painting.patches_of(i);
    layers.resize(std::max(layers.size(), patches.size()));
    for (size_t k = 0; k < patches.size(); ++k) layers[k].push_back(patches[k]);
  });
  if (!copies.empty()) gather_on_stream(copies, ctx.work());
  const double* colours = painting.colours().empty() ? nullptr : ctx.readable(painting.colours());
  for (const std::vector<Patch>& layer : layers) {
    paint_on_stream(layer, output.dtype(), colours, ctx.work());
  }
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  require_images(input);
  warn_of_mistakes(ctx);
  const Batch& output = add_output_like(ctx, input, input.dtype());
  Painting painting(ctx, output);
  ctx.for_each_sample([&](int64_t i) { painting.draw(i); });
  if (ctx.on_gpu()) return erase_on_stream(ctx, output, painting);
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        gather_on_host({copying(input, output, i)});
        for (const Patch& patch : painting.patches_of(i)) {
          paint_on_host(patch, output.dtype(), painting.colours().data());
        }
      },
      [&](int64_t i) { return (2 + painting.patches_of(i).size()) * output.bytes(i); });
}

}  // namespace
}  // namespace feedline::erasing
