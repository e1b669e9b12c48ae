// `rand_augment` and `trivial_augment`: operations chosen at random from a set.
#include <algorithm>
#include <cmath>

#include "ops/photo/recipe.h"
#include "ops/random/weighted.h"

namespace feedline::photo {
namespace {

constexpr std::string_view kTorchvisionSet[] = {
    "AutoContrast", "Brightness", "Color",  "Contrast", "Equalize", "Identity",   "Posterize",
    "Rotate",       "Sharpness",  "ShearX", "ShearY",   "Solarize", "TranslateX", "TranslateY"};

constexpr std::string_view kTimmSet[] = {
    "AutoContrast", "Brightness", "Color",       "Contrast",      "Equalize",
    "Invert",       "Posterize",  "Rotate",      "Sharpness",     "ShearX",
    "ShearY",       "Solarize",   "SolarizeAdd", "TranslateXRel", "TranslateYRel"};

constexpr std::string_view kTimmIncreasingSet[] = {"AutoContrast",
                                                   "BrightnessIncreasing",
                                                   "ColorIncreasing",
                                                   "ContrastIncreasing",
                                                   "Equalize",
                                                   "Invert",
                                                   "PosterizeIncreasing",
                                                   "Rotate",
                                                   "SharpnessIncreasing",
                                                   "ShearX",
                                                   "ShearY",
                                                   "SolarizeIncreasing",
                                                   "SolarizeAdd",
                                                   "TranslateXRel",
                                                   "TranslateYRel"};

Transforms transforms_of(const Args& args) {
  if (!is_timm(args)) return transforms_or(args, kTorchvisionSet);
  return transforms_or(args, args.flag("increasing") ? kTimmIncreasingSet : kTimmSet);
}

// Chooses an index by its weight, and clears that weight. Some weight must be left.
size_t take_weighted(std::vector<double>& weights, Random& random) {
  const int64_t chosen = draws::weighted_index(random, weights);
  weights[chosen] = 0;
  return chosen;
}

void check_bin(double magnitude, int64_t bins) {
  require(magnitude == std::floor(magnitude) && magnitude < static_cast<double>(bins),
          "argument 'magnitude' is ", magnitude, ", expected a whole number below the ", bins,
          " of 'num_magnitude_bins' in torchvision's style");
}

double usual_magnitude(const Args& args) { return is_timm(args) ? kFullTimmMagnitude : 9; }

void check_set(const GivenArgs& given) {
  require_style(given, "torchvision", {"num_magnitude_bins"});
  require_style(given, "timm", {"increasing"});
  if (given.has("operations")) given.warn_if_given("increasing", "with 'operations'");
}

void check_rand_augment(const GivenArgs& given) {
  check_set(given);
  warn_if_clipped(given, "magnitude");
  const Args& args = given.values;
  if (!is_timm(args) && std::ranges::count(given.per_sample, "magnitude") == 0) {
    check_bin(number_or(args, "magnitude", usual_magnitude(args)),
              args.integer("num_magnitude_bins"));
  }
  if (!args.has("weights")) return;
  const Value::Floats& weights = args.floats("weights");
  require(args.has("operations") && args.strings("operations").size() == weights.size(),
          "argument 'weights' has ", weights.size(), " values, expected one for each name in ",
          "'operations'");
  const auto usable = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  require(usable >= args.integer("num_ops"), "argument 'num_ops' is ", args.integer("num_ops"),
          ", but 'weights' lets none repeat and only ", usable, " are above 0");
}

void rand_augment(RunContext& ctx) {
  const Recipe recipe(ctx, "rand_augment", Reach::kUsual);
  const Args& args = recipe.args();
  const bool timm = is_timm(args);
  const Transforms transforms = transforms_of(args);
  const Numbers magnitudes = ctx.per_sample("magnitude") != nullptr
                                 ? ctx.numbers("magnitude")
                                 : Numbers(number_or(args, "magnitude", usual_magnitude(args)));
  const int64_t count = args.integer("num_ops");
  const double probability = number_or(args, "probability", timm ? 0.5 : 1);
  const Value::Floats weights = args.has("weights") ? args.floats("weights") : Value::Floats();
  recipe.apply([&](int64_t i, const Canvas& canvas, Random& random, auto& operations) {
    const double magnitude = magnitudes.number(i);
    if (!timm) check_bin(magnitude, recipe.bins());
    std::vector<double> weights_left = weights;
    for (int64_t k = 0; k < count; ++k) {
      const size_t chosen = weights.empty() ? random.below(std::ssize(transforms))
                                            : take_weighted(weights_left, random);
      if (random.uniform() >= probability) continue;
      operations.push_back(recipe.operation(*transforms[chosen], magnitude, canvas, random));
    }
  });
}

void trivial_augment(RunContext& ctx) {
  const Recipe recipe(ctx, "trivial_augment", Reach::kWide);
  const Args& args = recipe.args();
  const bool timm = is_timm(args);
  const Transforms transforms = transforms_of(args);
  const double most = number_or(args, "magnitude_max", kFullTimmMagnitude);
  recipe.apply([&](int64_t, const Canvas& canvas, Random& random, auto& operations) {
    const Transform& chosen = *transforms[random.below(std::ssize(transforms))];
    // In timm's style it is the operation that draws a magnitude below this one.
    const double magnitude = timm ? most : static_cast<double>(random.below(recipe.bins()));
    operations.push_back(recipe.operation(chosen, magnitude, canvas, random));
  });
}

std::vector<ArgSpec> set_args() {
  return {{.name = "num_magnitude_bins",
           .type = ArgType::kInt,
           .doc = "In torchvision's style, the number of magnitudes, from none to the strongest.",
           .default_value = 31,
           .min = 2,
           .max = 1 << 20},
          {.name = "increasing",
           .type = ArgType::kBool,
           .doc = "In timm's style, use the operations that all grow stronger with the magnitude "
                  "(`inc1`).",
           .default_value = false},
          operations_arg()};
}

const Registration kRandAugment(
    recipe_schema("rand_augment",
                  "RandAugment: applies a few operations, chosen at random for each sample, at one "
                  "magnitude.",
                  check_rand_augment)
        .arg(config_arg("rand-m9-mstd0.5-inc1"))
        .arg({.name = "num_ops",
              .type = ArgType::kInt,
              .doc = "How many operations are chosen (`n`).",
              .default_value = 2,
              .min = 0,
              .max = 100})
        .arg({.name = "magnitude",
              .type = ArgType::kFloat,
              .doc = "Their strength (`m`). In torchvision's style it is one of the bins, by "
                     "default 9. In timm's, 10 is full strength and the default.",
              .per_sample = true,
              .min = 0})
        .arg({.name = "probability",
              .type = ArgType::kFloat,
              .doc = "That a chosen operation is applied (`p`). By default 1 in torchvision's "
                     "style, and 0.5 in timm's.",
              .min = 0,
              .max = 1})
        .arg(magnitude_std_arg("0"))
        .args(set_args())
        .arg({.name = "weights",
              .type = ArgType::kFloat,
              .doc = "How often each of `operations` is chosen. With weights, none is chosen twice "
                     "for a sample.",
              .max_count = kAnyCount,
              .min = 0,
              .max = 1e12})
        .cpu_and_gpu(rand_augment));

const Registration kTrivialAugment(
    recipe_schema("trivial_augment",
                  "TrivialAugment: applies one random operation at a random magnitude. "
                  "torchvision's style is its `TrivialAugmentWide`, and timm's is its config "
                  "`rand-n1-p1-mstd101`.",
                  check_set)
        .args(set_args())
        .cpu_and_gpu(trivial_augment));

}  // namespace
}  // namespace feedline::photo
