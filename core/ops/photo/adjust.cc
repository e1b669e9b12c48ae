// Pillow's colour operations, each as an operator of its own, and `color_jitter`.
#include <algorithm>
#include <array>

#include "ops/common/mistakes.h"
#include "ops/photo/operation.h"

namespace feedline::photo {
namespace {

// `argument` names the one that gives the operation's value, if it has one.
Kernel applying(Kind kind, const std::string& argument, Channels channels = Channels::kGrayOrRgb) {
  return [=](RunContext& ctx) {
    const Batch& output = add_photo_output(ctx, channels);
    if (kind == Kind::kSolarize) warn_if_meant_for_unit_range(ctx, "threshold");
    const Numbers values = ctx.numbers(argument);
    std::vector<Chain> chains(ctx.size());
    ctx.for_each_sample(
        [&](int64_t i) { append_edits({kind, values ? values.number(i) : 0}, {}, chains[i]); });
    run_chains(ctx, chains, output);
  };
}

Schema adjustment(const char* name, const char* doc, Kind kind, std::optional<ArgSpec> arg = {}) {
  Schema schema(name, doc);
  schema.input(photo_input()).output(photo_output());
  if (arg) schema.arg(*arg);
  return schema.cpu_and_gpu(applying(kind, arg ? arg->name : ""));
}

ArgSpec factor_arg(const char* doc, double min = 0, double max = kLargestFactor) {
  return {.name = "factor",
          .type = ArgType::kFloat,
          .doc = doc,
          .required = true,
          .per_sample = true,
          .min = min,
          .max = max};
}

Schema equalize_schema(const char* name, const char* doc) {
  InputSpec input = photo_input();
  input.doc = "Images or sequences of frames of uint8, with any number of channels.";
  input.layouts.emplace_back("FHW");
  return Schema(name, doc)
      .input(input)
      .output(photo_output())
      .cpu_and_gpu(applying(Kind::kEqualize, "", Channels::kAny));
}

const Registration kEqualize(equalize_schema(
    "equalize", "Flattens the histogram of each channel, as Pillow's `ImageOps.equalize` does."));

const Registration kExperimentalEqualize(equalize_schema("experimental.equalize",
                                                         "DALI's former name for `equalize`."));

const Registration kAutocontrast(adjustment(
    "autocontrast", "Stretches each channel, so that its darkest level is 0 and its brightest 255.",
    Kind::kAutocontrast));

const Registration kInvert(adjustment("invert", "Takes each level from 255.", Kind::kInvert));

const Registration kPosterize(adjustment("posterize", "Clears the low bits of each level.",
                                         Kind::kPosterize,
                                         ArgSpec{.name = "bits",
                                                 .type = ArgType::kInt,
                                                 .doc = "How many high bits are kept.",
                                                 .required = true,
                                                 .per_sample = true,
                                                 .min = 0,
                                                 .max = 8}));

const Registration kSolarize(
    adjustment("solarize", "Inverts each level that reaches a threshold.", Kind::kSolarize,
               ArgSpec{.name = "threshold",
                       .type = ArgType::kFloat,
                       .doc = "The least level that is inverted. 256 changes nothing.",
                       .default_value = 128.0,
                       .per_sample = true}));

const Registration kSharpness(adjustment(
    "sharpness", "Sharpens or smooths images, as Pillow's `ImageEnhance.Sharpness` does.",
    Kind::kSharpness,
    factor_arg("0 gives a smoothed image, 1 no change, and 2 a sharpened one.", -kLargestFactor)));

const Registration kAdjustBrightness(
    adjustment("adjust_brightness", "Multiplies all levels, as torchvision does to Pillow images.",
               Kind::kBrightness, factor_arg("0 gives black, and 1 no change.")));

const Registration kAdjustContrast(adjustment(
    "adjust_contrast",
    "Multiplies the distance from the image's mean gray, as torchvision does to Pillow images.",
    Kind::kContrast, factor_arg("0 gives an even gray, and 1 no change.")));

const Registration kAdjustSaturation(adjustment(
    "adjust_saturation",
    "Multiplies the distance from each pixel's gray, as torchvision does to Pillow images.",
    Kind::kColor, factor_arg("0 gives a gray image with the same channels, and 1 no change.")));

const Registration kAdjustHue(
    adjustment("adjust_hue", "Turns the hue in HSV space, as torchvision does to Pillow images.",
               Kind::kHue, factor_arg("In whole turns: 1/3 takes red to green.", -0.5, 0.5)));

struct Jittered {
  const char* name;
  Kind kind;
  double neutral;
};

constexpr std::array<Jittered, 4> kJittered = {{{"brightness", Kind::kBrightness, 1},
                                                {"contrast", Kind::kContrast, 1},
                                                {"saturation", Kind::kColor, 1},
                                                {"hue", Kind::kHue, 0}}};

struct Range {
  Kind kind;
  double low;
  double high;
};

// Those of the adjustments that can change anything.
std::vector<Range> jitter_ranges(const Args& args) {
  std::vector<Range> ranges;
  for (const auto& [name, kind, neutral] : kJittered) {
    const Value::Floats& given = args.floats(name);
    Range range = {kind, given.front(), given.back()};
    if (given.size() == 1) {
      require(given[0] >= 0, "argument '", name, "' is ", given[0],
              ", expected a distance of at least 0, or the two ends of a range");
      range = {kind, neutral - given[0], neutral + given[0]};
      if (kind != Kind::kHue) range.low = std::max(range.low, 0.0);
    }
    require(range.low <= range.high, "argument '", name, "' is (", join(given),
            "), expected the lower end first");
    if (range.low != neutral || range.high != neutral) ranges.push_back(range);
  }
  return ranges;
}

void jitter(RunContext& ctx) {
  const Batch& output = add_photo_output(ctx);
  const std::vector<Range> ranges = jitter_ranges(ctx.args());
  const double probability = ctx.args().floats("probability")[0];
  const double gray_probability = ctx.args().floats("grayscale_probability")[0];
  std::vector<std::vector<Operation>> drawn(ctx.size());
  std::vector<Chain> chains(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    Random random = ctx.random(i);
    drawn[i].reserve(ranges.size() + 1);
    chains[i].reserve(ranges.size() + 1);
    for (const auto& [kind, low, high] : ranges) {
      // Putting each at any place among the earlier ones makes all orders equally likely.
      const int64_t place = random.below(std::ssize(drawn[i]) + 1);
      drawn[i].insert(drawn[i].begin() + place, {kind, low + (high - low) * random.uniform()});
    }
    if (random.uniform() >= probability) drawn[i].clear();
    if (random.uniform() < gray_probability) drawn[i].push_back({Kind::kColor, 0});
    for (const Operation& operation : drawn[i]) append_edits(operation, {}, chains[i]);
  });
  if (ctx.args().flag("return_draws")) add_draws_output(ctx, drawn);
  run_chains(ctx, chains, output);
}

ArgSpec range_arg(const char* name, const char* doc, double min = 0, double max = kLargestFactor) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = 0.0,
          .max_count = 2,
          .min = min,
          .max = max};
}

ArgSpec chance_arg(const char* name, const char* doc, double default_value) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = default_value,
          .min = 0,
          .max = 1};
}

const Registration kColorJitter(
    Schema("color_jitter",
           "Adjusts brightness, contrast, saturation and hue by random factors and in random "
           "order, as torchvision's `ColorJitter` does to Pillow images.")
        .input(photo_input())
        .output(photo_output())
        .output(draws_output())
        .arg(range_arg("brightness",
                       "The range of the factor of `adjust_brightness`, or how far it may be from "
                       "1."))
        .arg(range_arg("contrast", "The same for `adjust_contrast`."))
        .arg(range_arg("saturation", "The same for `adjust_saturation`."))
        .arg(range_arg("hue",
                       "The range of the factor of `adjust_hue`, in whole turns, or how far it may "
                       "be from 0.",
                       -0.5, 0.5))
        .arg(chance_arg("probability",
                        "The chance that a sample is adjusted at all, as under `RandomApply`.", 1))
        .arg(chance_arg("grayscale_probability",
                        "The chance that a sample, adjusted or not, then turns gray, as under "
                        "`RandomGrayscale`.",
                        0))
        .arg(return_draws_arg())
        .random()
        .check([](const GivenArgs& given) { jitter_ranges(given.values); })
        .cpu_and_gpu(jitter));

}  // namespace
}  // namespace feedline::photo
