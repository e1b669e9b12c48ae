// `augmix`: mixes each image with the results of several random chains of operations.
#include "ops/photo/augmix.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/photo/recipe.h"
#include "ops/random/beta.h"

namespace feedline::photo {
namespace {

// The last four are those that `all_ops` adds.
constexpr std::string_view kTorchvisionSet[] = {
    "AutoContrast", "Equalize",   "Posterize",  "Rotate", "ShearX",   "ShearY",   "Solarize",
    "TranslateX",   "TranslateY", "Brightness", "Color",  "Contrast", "Sharpness"};

constexpr std::string_view kTimmSet[] = {"AutoContrast",
                                         "Equalize",
                                         "PosterizeIncreasing",
                                         "Rotate",
                                         "ShearX",
                                         "ShearY",
                                         "SolarizeIncreasing",
                                         "TranslateXRel",
                                         "TranslateYRel",
                                         "BrightnessIncreasing",
                                         "ColorIncreasing",
                                         "ContrastIncreasing",
                                         "SharpnessIncreasing"};

// Shares that add up to 1, from the symmetric Dirichlet distribution.
std::vector<double> next_shares(int count, double alpha, Random& random) {
  std::vector<double> shares(count);
  for (double& share : shares) share = draws::log_of_gamma(random, alpha);
  const double largest = std::ranges::max(shares);
  for (double& share : shares) share = std::exp(share - largest);
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
  return shares;
}

struct Weights {
  double edited = 0;           // The share of all the chains together.
  std::vector<double> chains;  // Their shares of that.
};

Mixture mixture_for(const Weights& weights, Mixing mixing) {
  Mixture mixture = {
      .mixing = mixing,
      .width = static_cast<int32_t>(weights.chains.size()),
      .share = static_cast<float>(mixing == Mixing::kAtOnce ? 1 - weights.edited : weights.edited)};
  double so_far = 1 - weights.edited;
  for (int k = 0; k < mixture.width; ++k) {
    double weight = weights.chains[k] * (mixing == Mixing::kChainsFirst ? 1 : weights.edited);
    so_far += weight;
    if (mixing == Mixing::kOneByOne && weight > 0) weight /= so_far;
    mixture.weights[k] = static_cast<float>(weight);
  }
  return mixture;
}

// Runs chain k of every sample, for each k, and mixes the results into the output.
void edit_and_mix(RunContext& ctx, const std::vector<std::vector<Chain>>& chains,
                  const std::vector<Weights>& weights, Mixing mixing, const Batch& output) {
  std::vector<Batch> results;
  for (const std::vector<Chain>& each : chains) {
    BufferPtr buffer = ctx.work().allocate(output.kind(), output.total_bytes());
    results.push_back(Batch::packed_in(std::move(buffer), output.type(), output.shapes()));
    run_chains(ctx, each, results.back());
  }

  std::vector<Mixture> mixtures(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    Mixture& mixture = mixtures[i] = mixture_for(weights[i], mixing);
    mixture.original = ctx.input().data<uint8_t>(i);
    for (int k = 0; k < mixture.width; ++k) mixture.chains[k] = results[k].data<uint8_t>(i);
    mixture.out = output.data<uint8_t>(i);
    mixture.elements = output.elements(i);
  });
  if (ctx.on_gpu()) return mix_on_stream(mixtures, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const Mixture mixture = mixtures[i];  // A copy, which the stores cannot be taken to change.
    for (int64_t k = 0; k < mixture.elements; ++k) mixture.mix(k);
  });
}

void add_weights_output(RunContext& ctx, const std::vector<Weights>& weights, int width) {
  const Batch& output =
      ctx.add_host_output({DType::kFloat64, 1}, [&](int64_t) { return Shape{width + 1}; });
  ctx.for_each_sample([&](int64_t i) {
    auto* out = output.data<double>(i);
    *out++ = 1 - weights[i].edited;
    for (const double share : weights[i].chains) *out++ = share * weights[i].edited;
  });
}

void run(RunContext& ctx) {
  const Recipe recipe(ctx, "augmix", Reach::kAugMix);
  const Args& args = recipe.args();
  const bool timm = is_timm(args);
  const std::span<const std::string_view> set = timm ? kTimmSet : kTorchvisionSet;
  const Transforms transforms =
      transforms_or(args, set.first(set.size() - (args.flag("all_ops") ? 0 : 4)));
  const auto width = static_cast<int>(args.integer("mixture_width"));
  const int64_t depth = args.integer("chain_depth");
  const int64_t severity = args.integer("severity");
  const double alpha = args.floats("alpha")[0];

  std::vector<Weights> weights(ctx.size());
  std::vector<std::vector<Operation>> drawn(ctx.size());
  std::vector<std::vector<int>> chain_numbers(ctx.size());
  std::vector chains(width, std::vector<Chain>(ctx.size()));
  ctx.for_each_sample([&](int64_t i) {
    const Canvas canvas = recipe.canvas(i);
    Random random = ctx.random(i);
    weights[i] = {next_shares(2, alpha, random)[0], next_shares(width, alpha, random)};
    for (int k = 0; k < width; ++k) {
      for (int64_t left = depth > 0 ? depth : 1 + random.below(3); left > 0; --left) {
        const Transform& chosen = *transforms[random.below(std::ssize(transforms))];
        const auto magnitude = static_cast<double>(timm ? severity : random.below(severity));
        drawn[i].push_back(recipe.operation(chosen, magnitude, canvas, random));
        chain_numbers[i].push_back(k);
        append_edits(drawn[i].back(), canvas, chains[k][i]);
      }
    }
  });
  if (args.flag("return_draws")) {
    add_draws_output(ctx, drawn, &chain_numbers);
    add_weights_output(ctx, weights, width);
  }
  const Mixing timm_mixing = args.flag("blended") ? Mixing::kOneByOne : Mixing::kChainsFirst;
  edit_and_mix(ctx, chains, weights, timm ? timm_mixing : Mixing::kAtOnce, recipe.output());
}

void check(const GivenArgs& given) {
  require_style(given, "timm", {"blended"});
  warn_if_clipped(given, "severity");
  if (given.has("operations")) given.warn_if_given("all_ops", "with 'operations'");
  const int64_t severity = given.values.integer("severity");
  require(is_timm(given.values) || (severity >= 1 && severity <= 10), "argument 'severity' is ",
          severity, ", expected 1 to 10 in torchvision's style");
}

const Registration kAugMix(
    recipe_schema("augmix",
                  "AugMix: mixes each image with the results of several random chains of "
                  "operations. Its `draws` have a fourth column, the chain's number.",
                  check)
        .output({.name = "weights",
                 .doc = "The shares in the mixture, as float64: the original's, then each chain's.",
                 .only_if = "return_draws",
                 .on_host = true})
        .arg(config_arg("augmix-m5-w4-d2"))
        .arg({.name = "severity",
              .type = ArgType::kInt,
              .doc = "The bound of the magnitudes that are drawn, where 10 is full strength (`m`).",
              .default_value = 3,
              .min = 0})
        .arg({.name = "mixture_width",
              .type = ArgType::kInt,
              .doc = "The number of chains (`w`).",
              .default_value = 3,
              .min = 1,
              .max = kMostChains})
        .arg({.name = "chain_depth",
              .type = ArgType::kInt,
              .doc = "The operations in a chain (`d`). With -1 or 0, each chain draws 1 to 3.",
              .default_value = -1,
              .min = -1,
              .max = 100})
        .arg({.name = "alpha",
              .type = ArgType::kFloat,
              .doc = "The parameter of the Dirichlet and beta distributions of the weights (`a`).",
              .default_value = 1.0,
              .min = 1e-6,
              .max = 1e6})
        .arg({.name = "all_ops",
              .type = ArgType::kBool,
              .doc = "Include brightness, colour, contrast and sharpness, which the paper leaves "
                     "out.",
              .default_value = true})
        .arg({.name = "blended",
              .type = ArgType::kBool,
              .doc = "In timm's style, blend the chains in one by one, which rounds down more "
                     "often (`b1`).",
              .default_value = false})
        .arg(magnitude_std_arg("infinite"))
        .arg(operations_arg())
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline::photo
