// `mix`: MixUp and CutMix of images and their labels, drawn as by timm's `Mixup`.
#include "ops/mixing/mix.h"

#include "data/element.h"
#include "ops/common/convert.h"
#include "ops/common/live_samples.h"
#include "ops/image/image.h"
#include "ops/image/layout_warning.h"
#include "ops/random/beta.h"

namespace feedline::mixing {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

ArgSpec number_arg(const char* name, const char* doc, double value, double max) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = value,
          .min = 0,
          .max = max};
}

const Registration kMix(
    Schema("mix",
           "Mixes each image and its label with another's, by MixUp or CutMix, as timm's `Mixup` "
           "does. The first sample of the batch is paired with the last, and so on inwards; one "
           "that is left over stays unmixed. Skipped samples take no part.")
        .input({.name = "images",
                .doc = "Images of one shape, in uint8 or a floating type. Without CutMix they may "
                       "have any layout.",
                .layouts = image_input().layouts})
        .input({.name = "labels", .doc = "A class number for each sample.", .on_host = true})
        .output({.name = "images", .doc = "The same shape, type and layout."})
        .output({.name = "labels", .doc = "A float32 weight for each class. They add up to 1."})
        .arg({.name = "num_classes",
              .type = ArgType::kInt,
              .doc = "The number of classes. A label outside them is an error.",
              .required = true,
              .min = 1,
              .max = INT32_MAX})
        .arg(number_arg("mixup_alpha",
                        "MixUp weights a sample by a draw from the beta distribution with this as "
                        "both parameters. 0 turns MixUp off.",
                        1, HUGE_VAL))
        .arg(number_arg("cutmix_alpha",
                        "The same for the share of its area that a sample keeps in CutMix. 0 turns "
                        "CutMix off.",
                        0, HUGE_VAL))
        .arg({.name = "cutmix_minmax",
              .type = ArgType::kFloat,
              .doc = "Turns CutMix on, in place of `cutmix_alpha`, with boxes whose sides are "
                     "between these two shares of the image's.",
              .min_count = 2,
              .max_count = 2,
              .min = 0,
              .max = 1})
        .arg(number_arg("prob", "The chance of mixing at all.", 1, 1))
        .arg(number_arg("switch_prob", "The chance of CutMix, if both kinds are on.", 0.5, 1))
        .arg({.name = "mode",
              .type = ArgType::kString,
              .doc = "What shares one draw: the batch, each pair, or nothing but the sample.",
              .default_value = "batch",
              .choices = {"batch", "pair", "elem"}})
        .arg({.name = "correct_lam",
              .type = ArgType::kBool,
              .doc = "Weight the labels by the area of CutMix's box after it is cut to the image, "
                     "not by the draw.",
              .default_value = true})
        .arg(number_arg("label_smoothing",
                        "The share of each label that is spread evenly over all classes.", 0.1, 1))
        .check(check_args)
        .random()
        .reads_across_samples()
        .cpu_and_gpu(run));

struct Recipe {
  explicit Recipe(const Args& args)
      : mixup_alpha(args.floats("mixup_alpha")[0]),
        cutmix_alpha(args.floats("cutmix_alpha")[0]),
        probability(args.floats("prob")[0]),
        switch_probability(args.floats("switch_prob")[0]),
        corrects_weight(args.flag("correct_lam")) {
    if (args.has("cutmix_minmax")) sides = args.floats("cutmix_minmax");
  }

  bool has_mixup() const { return mixup_alpha > 0; }
  bool has_cutmix() const { return cutmix_alpha > 0 || !sides.empty(); }

  double mixup_alpha;
  double cutmix_alpha;
  double probability;
  double switch_probability;
  bool corrects_weight;
  std::span<const double> sides;  // The least and the largest share, if they are given.
};

void check_args(const GivenArgs& given) {
  const Recipe recipe(given.values);
  require(recipe.has_mixup() || recipe.has_cutmix(),
          "arguments 'mixup_alpha' and 'cutmix_alpha' are both 0; to smooth labels without mixing, "
          "write prob=0");
  if (!recipe.sides.empty()) {
    require(recipe.sides[0] <= recipe.sides[1], "argument 'cutmix_minmax' is ",
            join(recipe.sides, " to "), ", expected the lesser first");
    given.warn_if_given("cutmix_alpha", "beside 'cutmix_minmax'");
    given.warn_if_given("correct_lam", "beside 'cutmix_minmax'");
  }
  if (!recipe.has_cutmix()) given.warn_if_given("correct_lam", "without CutMix");
  if (!recipe.has_mixup() || !recipe.has_cutmix()) {
    given.warn_if_given("switch_prob", "unless both MixUp and CutMix are on");
  }
}

struct Draw {
  double image_weight = 1;
  double label_weight = 1;
  Rect box = {};
};

struct Span {
  int64_t start;
  int64_t length;
};

// Around a random centre, and then cut to the image.
Span draw_clipped_span(Random& random, int64_t extent, double share) {
  const int64_t half = static_cast<int64_t>(extent * share) / 2;
  const int64_t centre = random.below(extent);
  const int64_t start = std::max<int64_t>(centre - half, 0);
  return {start, std::min(centre + half, extent) - start};
}

// timm's bounds, which leave out the largest length.
Span draw_inner_span(Random& random, int64_t extent, std::span<const double> shares) {
  const auto least = static_cast<int64_t>(extent * shares[0]);
  const auto bound = static_cast<int64_t>(extent * shares[1]);
  const int64_t length = least + random.below(std::max<int64_t>(bound - least, 1));
  return {random.below(extent - length + 1), length};
}

Draw draw_cutmix(Random& random, const Recipe& recipe, const ImageAxes& image) {
  if (image.y == 0 || image.x == 0) return {};
  const bool by_area = recipe.sides.empty();
  const double weight = by_area ? draws::beta(random, recipe.cutmix_alpha, recipe.cutmix_alpha) : 1;
  const auto draw_span = [&](int64_t extent) {
    return by_area ? draw_clipped_span(random, extent, std::sqrt(1 - weight))
                   : draw_inner_span(random, extent, recipe.sides);
  };
  const Span y = draw_span(image.y);
  const Span x = draw_span(image.x);
  const double kept = 1 - static_cast<double>(y.length * x.length) / (image.y * image.x);
  return {.label_weight = by_area && !recipe.corrects_weight ? weight : kept,
          .box = {y.start, x.start, y.length, x.length}};
}

Draw draw(Random random, const Recipe& recipe, const ImageAxes& image) {
  if (random.uniform() >= recipe.probability) return {};
  const bool switches = random.uniform() < recipe.switch_probability;
  if (recipe.has_cutmix() && (switches || !recipe.has_mixup())) {
    return draw_cutmix(random, recipe, image);
  }
  const double weight = draws::beta(random, recipe.mixup_alpha, recipe.mixup_alpha);
  return {weight, weight};
}

// One for each live sample.
std::vector<Draw> draw_all(const RunContext& ctx, const std::vector<int64_t>& live,
                           const Recipe& recipe, const ImageAxes& image) {
  const std::string& mode = ctx.args().string("mode");
  std::vector<Draw> all(live.size());
  for (size_t k = 0, partner = live.size() - 1; k < partner; ++k, --partner) {
    if (mode == "batch") {
      all[k] = k == 0 ? draw(ctx.random(0), recipe, image) : all[0];
    } else {
      all[k] = draw(ctx.random(live[k]), recipe, image);
    }
    all[partner] = mode == "elem" ? draw(ctx.random(live[partner]), recipe, image) : all[k];
  }
  return all;
}

int64_t class_of(const Batch& labels, int64_t sample, int64_t num_classes) {
  require(labels.elements(sample) == 1, "the label has shape ", labels.shape(sample),
          ", expected one class number");
  const auto label = load_as<double>(labels.dtype(), labels.data(sample), 0);
  require(label >= 0 && label < num_classes && label == std::floor(label), "the label is ", label,
          ", expected a whole number from 0 to ", num_classes - 1, ", as 'num_classes' is ",
          num_classes);
  return static_cast<int64_t>(label);
}

void add_images(RunContext& ctx, const std::vector<int64_t>& live, const std::vector<Draw>& drawn,
                const ImageAxes& image) {
  const Batch& input = ctx.input();
  const auto changes_image = [](const Draw& each) {
    return each.image_weight != 1 || each.box.height * each.box.width > 0;
  };
  if (std::ranges::none_of(drawn, changes_image) || input.elements(live[0]) == 0) {
    return ctx.add_output(input);
  }
  const Batch& output = add_output_like(ctx, input, input.dtype());
  const int64_t elements = input.elements(live[0]);
  const int64_t per_pixel = input.layout().ends_with('C') ? image.channels : 1;
  const auto blend_of = [&](const Draw& each) {
    const auto [y, x, height, width] = each.box;
    return Blend{each.image_weight, y, y + height, x * per_pixel, (x + width) * per_pixel};
  };
  std::vector<Pair> pairs;
  for (size_t k = 0; k < div_up(live.size(), 2); ++k) {
    const size_t partner = live.size() - 1 - k;
    const int64_t i = live[k];
    const int64_t j = live[partner];
    if (ctx.failed(i) || ctx.failed(j)) continue;  // Cancelled since, so the output has no room.
    pairs.push_back({i,
                     {input.data(i), input.data(j)},
                     {output.data(i), output.data(j)},
                     {blend_of(drawn[k]), blend_of(drawn[partner])}});
  }
  blend_pairs(ctx, pairs, {elements, Divisor(image.x * per_pixel), Divisor(image.y)},
              input.dtype());
}

void add_labels(RunContext& ctx, const std::vector<int64_t>& live, const std::vector<Draw>& drawn,
                const std::vector<int64_t>& classes) {
  const int64_t num_classes = ctx.args().integer("num_classes");
  const Batch& output =
      ctx.add_output({DType::kFloat32, 1}, [&](int64_t) { return Shape{num_classes}; });
  std::vector<Target> targets;
  for (size_t k = 0; k < live.size(); ++k) {
    if (ctx.failed(live[k])) continue;
    const double weight = drawn[k].label_weight;
    targets.push_back({output.data<float>(live[k]), classes[live[k]],
                       classes[live[live.size() - 1 - k]], static_cast<float>(weight),
                       static_cast<float>(1 - weight)});
  }
  const double smoothing = ctx.args().floats("label_smoothing")[0];
  const double off = smoothing / num_classes;
  write_targets(ctx, targets,
                {num_classes, static_cast<float>(1 - smoothing + off), static_cast<float>(off)});
}

void run(RunContext& ctx) {
  const Batch& images = ctx.input();
  const Recipe recipe(ctx.args());
  if (images.dtype() != DType::kUint8 && !is_floating(images.dtype())) {
    fail(Status::kWrongType, "the images are ", images.dtype(),
         ", expected uint8 or a floating type; cast them first");
  }
  if (recipe.has_cutmix()) require_images(images);

  std::vector<int64_t> classes(ctx.size());
  std::optional<int64_t> first;
  ImageAxes image;  // MixUp alone takes a sample for one row.
  ctx.for_each_sample([&](int64_t i) {
    classes[i] = class_of(ctx.input(1), i, ctx.args().integer("num_classes"));
    if (first) {
      return require(images.shape(i) == images.shape(*first), "the image has shape ",
                     images.shape(i), ", but sample ", *first, " has ", images.shape(*first),
                     "; resize or crop the images to one size first");
    }
    image = recipe.has_cutmix() ? extents_of(images, i) : ImageAxes{.x = images.elements(i)};
    if (recipe.has_cutmix()) warn_if_channels_seem_first(ctx, i);
    first = i;
  });

  const std::vector<int64_t> live = live_samples(ctx);
  const std::vector<Draw> drawn =
      live.empty() ? std::vector<Draw>() : draw_all(ctx, live, recipe, image);
  add_images(ctx, live, drawn, image);
  add_labels(ctx, live, drawn, classes);
}

}  // namespace
}  // namespace feedline::mixing
