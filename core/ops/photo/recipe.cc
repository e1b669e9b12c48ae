#include "ops/photo/recipe.h"

#include <algorithm>
#include <cmath>

#include "ops/image/image.h"
#include "ops/photo/config.h"

namespace feedline::photo {
namespace {

Args config_args(std::string_view op, std::span<const ArgSpec> specs, const Args& args,
                 std::vector<std::string>& warnings) {
  if (!args.has("config")) return {};
  const std::string& config = args.string("config");
  try {
    return checked(specs, args_from_config(op, config, warnings));
  } catch (const Error& error) {
    throw error.within(cat("argument 'config' is '", config, "'"));
  }
}

Args with_config(std::string_view op, Args args) {
  if (!args.has("config")) return args;
  std::vector<std::string> warned_before;
  for (const auto& [name, value] :
       config_args(op, find_schema(op).arguments, args, warned_before)) {
    args.set(name, value);
  }
  return args;
}

void check_shared(const GivenArgs& given) {
  const Args& args = given.values;
  require_style(given, "timm",
                {"magnitude_std", "magnitude_max", "translate_pct", "translate_const"});
  const double deviation = number_or(args, "magnitude_std", 0);
  require(deviation >= 0, "argument 'magnitude_std' is ", deviation, ", expected at least 0");
  if (!args.has("operations") || is_timm(args)) return;
  for (const std::string& name : args.strings("operations")) {
    require(find_transform(name).is_in_torchvision(), "argument 'operations' has '", name,
            "', which needs style='timm'");
  }
}

// Applies the rules as if what `config` stands for had been written out.
void check_with_config(std::string_view op, const GivenArgs& given,
                       void (*check)(const GivenArgs&)) {
  Args values = given.values;
  std::vector<std::string> names = given.names;
  for (const auto& [name, value] : config_args(op, given.specs, given.values, given.warnings)) {
    require(!given.has(name) || (name == "style" && is_timm(given.values)), "argument '", name,
            "' cannot be combined with 'config', which sets it");
    values.set(name, value);
    names.push_back(name);
  }
  const GivenArgs all = {given.specs,      values,           names,
                         given.per_sample, given.num_inputs, given.warnings};
  check_shared(all);
  check(all);
}

std::optional<Sampling> sampling_of(const Args& args, Reach reach) {
  if (args.has("interp_type")) {
    const std::string& name = args.string("interp_type");
    if (name == "nn") return Sampling::kNearest;
    return name == "linear" ? Sampling::kLinear : Sampling::kCubic;
  }
  if (is_timm(args)) return std::nullopt;
  return reach == Reach::kAugMix ? Sampling::kLinear : Sampling::kNearest;
}

}  // namespace

Schema recipe_schema(const char* name, const char* doc, void (*check)(const GivenArgs&)) {
  return Schema(name, doc)
      .input(photo_input())
      .output(photo_output())
      .output(draws_output())
      .arg({.name = "style",
            .type = ArgType::kString,
            .doc = "Whose operations, magnitudes, probabilities and defaults are used.",
            .default_value = "torchvision",
            .choices = {"torchvision", "timm"}})
      .arg({.name = "interp_type",
            .type = ArgType::kString,
            .doc = "How rotating, shearing and shifting sample the image. By default `nn` in "
                   "torchvision's style (`linear` for `augmix`), while in timm's each operation "
                   "draws `linear` or `cubic`.",
            .choices = {"nn", "linear", "cubic"},
            .choice_prefix = "interp_"})
      .arg({.name = "fill_value",
            .type = ArgType::kInt,
            .doc = "What lies outside the image: a level for each channel, or one for all. By "
                   "default 0 in torchvision's style, and 128 in timm's.",
            .per_sample = true,
            .max_count = 3,
            .min = 0,
            .max = 255})
      .arg({.name = "translate_pct",
            .type = ArgType::kFloat,
            .doc = "In timm's style, the shift at magnitude 10 as a share of the image's side. By "
                   "default 0.45.",
            .min = 0,
            .max = 1})
      .arg({.name = "translate_const",
            .type = ArgType::kFloat,
            .doc = "In timm's style, the same in pixels for `TranslateX` and `TranslateY`, which "
                   "none of its own sets has. By default 250.",
            .min = 0,
            .max = kMaxImageExtent})
      .arg({.name = "magnitude_max",
            .type = ArgType::kFloat,
            .doc = "In timm's style, where magnitudes are clipped (`mmax`). By default 10.",
            .min = 1,
            .max = 1000})
      .arg(return_draws_arg())
      .random()
      .check([name, check](const GivenArgs& given) { check_with_config(name, given, check); });
}

ArgSpec config_arg(const char* example) {
  return {.name = "config",
          .type = ArgType::kString,
          .doc = cat("A config string of timm's, such as `", example,
                     "`. It sets `style` and the arguments that it has parts for.")};
}

ArgSpec magnitude_std_arg(const char* default_text) {
  return {
      .name = "magnitude_std",
      .type = ArgType::kFloat,
      .doc = cat("In timm's style, the standard deviation of noise that each operation adds to "
                 "its magnitude (`mstd`). Above 100, magnitudes are uniform from 0 to the given "
                 "one. By default ",
                 default_text, "."),
      .min = 0,
      .non_finite = true};
}

ArgSpec operations_arg() {
  ArgSpec spec = {.name = "operations",
                  .type = ArgType::kString,
                  .doc =
                      "Those to choose from, in place of the style's own. The names after "
                      "`Invert` are timm's alone.",
                  .max_count = kAnyCount};
  for (const Transform& transform : all_transforms()) spec.choices.emplace_back(transform.name);
  return spec;
}

bool is_timm(const Args& args) { return args.string("style") == "timm"; }

void require_style(const GivenArgs& given, const char* style,
                   std::initializer_list<const char*> names) {
  if (given.values.string("style") == style) return;
  for (const char* name : names) {
    if (!given.has(name)) continue;
    // Spelling out a default asks for nothing.
    const bool is_default = find_spec(given.specs, name).default_value == *given.values.find(name);
    require(is_default, "argument '", name, "' needs style='", style, "'");
  }
}

void warn_if_clipped(const GivenArgs& given, const char* magnitude) {
  const Args& args = given.values;
  const double most = number_or(args, "magnitude_max", kFullTimmMagnitude);
  if (is_timm(args) && number_or(args, magnitude, 0) > most) {
    given.warnings.push_back(cat("argument '", magnitude, "' is ", number_or(args, magnitude, 0),
                                 ", but timm's style clips magnitudes at ", most,
                                 "; raise 'magnitude_max' to go further"));
  }
}

double number_or(const Args& args, std::string_view name, double otherwise) {
  const Value* value = args.find(name);
  return value != nullptr ? Numbers(*value).number(0) : otherwise;
}

Transforms transforms_or(const Args& args, std::span<const std::string_view> usual) {
  Transforms transforms;
  const auto add = [&](std::string_view name) { transforms.push_back(&find_transform(name)); };
  if (args.has("operations")) {
    std::ranges::for_each(args.strings("operations"), add);
  } else {
    std::ranges::for_each(usual, add);
  }
  return transforms;
}

Recipe::Recipe(RunContext& ctx, std::string_view op, Reach reach)
    : ctx_(ctx),
      args_(with_config(op, ctx.args())),
      output_(add_photo_output(ctx)),
      is_timm_(is_timm(args_)),
      torchvision_{reach, static_cast<int64_t>(number_or(args_, "num_magnitude_bins", 10))},
      timm_{number_or(args_, "magnitude_std", reach == Reach::kUsual ? 0 : HUGE_VAL),
            number_or(args_, "magnitude_max", kFullTimmMagnitude),
            number_or(args_, "translate_pct", 0.45), number_or(args_, "translate_const", 250)},
      sampling_(sampling_of(args_, reach)),
      fill_(ctx.numbers("fill_value")) {}

Canvas Recipe::canvas(int64_t sample) const {
  const ImageAxes extents = extents_of(ctx_.input(), sample);
  Canvas canvas = {.height = static_cast<double>(extents.y),
                   .width = static_cast<double>(extents.x),
                   .has_fill = static_cast<bool>(fill_),
                   // torchvision's AugMix makes a tensor even of a Pillow image.
                   .as_tensor = !is_timm_ && torchvision_.reach == Reach::kAugMix};
  std::ranges::fill(canvas.fill, is_timm_ ? 128 : 0);
  if (fill_) {
    const std::span<const double> levels = fill_.list(sample);
    require_fit(levels.size() == 1 || std::ssize(levels) == extents.channels,
                "argument 'fill_value' has ", levels.size(),
                " values, expected 1 or one for each of the ", extents.channels, " channels");
    for (size_t c = 0; c < 3; ++c) canvas.fill[c] = static_cast<uint8_t>(levels[c % levels.size()]);
  }
  return canvas;
}

Operation Recipe::operation(const Transform& transform, double magnitude, const Canvas& canvas,
                            Random& random) const {
  Operation operation = {
      transform.kind,
      is_timm_ ? timm_.value(transform, magnitude, canvas, random)
               : torchvision_.value(transform, static_cast<int64_t>(magnitude), canvas, random)};
  if (is_geometric(transform.kind)) {
    // Drawn in any case, so that `interp_type` does not move the later draws.
    operation.sampling =
        sampling_.value_or(random.below(2) == 0 ? Sampling::kLinear : Sampling::kCubic);
  }
  return operation;
}

void Recipe::apply(const Draw& draw) const {
  std::vector<std::vector<Operation>> drawn(ctx_.size());
  std::vector<Chain> chains(ctx_.size());
  ctx_.for_each_sample([&](int64_t i) {
    const Canvas own = canvas(i);
    Random random = ctx_.random(i);
    draw(i, own, random, drawn[i]);
    for (const Operation& operation : drawn[i]) append_edits(operation, own, chains[i]);
  });
  if (args_.flag("return_draws")) add_draws_output(ctx_, drawn);
  run_chains(ctx_, chains, output_);
}

}  // namespace feedline::photo
