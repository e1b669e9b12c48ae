#include "ops/photo/config.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/error.h"

namespace feedline::photo {
namespace {

// A part of a config string that is a key followed by a number.
struct Key {
  std::string_view op;
  std::string_view key;
  const char* argument;
  bool is_flag = false;
};

constexpr Key kKeys[] = {
    {"rand_augment", "m", "magnitude"},
    {"rand_augment", "n", "num_ops"},
    {"rand_augment", "p", "probability"},
    {"rand_augment", "mstd", "magnitude_std"},
    {"rand_augment", "mmax", "magnitude_max"},
    {"rand_augment", "inc", "increasing", true},
    {"auto_augment", "mstd", "magnitude_std"},
    {"augmix", "m", "severity"},
    {"augmix", "w", "mixture_width"},
    {"augmix", "d", "chain_depth"},
    {"augmix", "a", "alpha"},
    {"augmix", "mstd", "magnitude_std"},
    {"augmix", "b", "blended", true},
};

// The sets of transforms that RandAugment's key `t` names.
void set_operations(std::string_view name, Args& args) {
  Value::Strings names;
  Value::Floats weights;
  const auto add = [&](double weight, std::initializer_list<const char*> more) {
    names.insert(names.end(), more.begin(), more.end());
    weights.resize(names.size(), weight);
  };
  if (name == "weights") {
    add(3, {"Rotate"});
    add(2, {"ShearX", "ShearY"});
    add(1, {"TranslateXRel", "TranslateYRel"});
    add(0.25, {"AutoContrast", "ColorIncreasing", "SharpnessIncreasing"});
    add(0.05, {"BrightnessIncreasing", "ContrastIncreasing", "Equalize", "Invert",
               "PosterizeIncreasing", "SolarizeAdd", "SolarizeIncreasing"});
  } else {
    require(name == "3a" || name == "3aw", "it names the set of transforms '", name,
            "', expected weights, 3a or 3aw");
    add(6, {"Desaturate", "GaussianBlur", "SolarizeIncreasing"});
  }
  if (name == "3aw") {
    add(3, {"Rotate"});
    add(2, {"ShearX", "ShearY"});
    add(1, {"AutoContrast", "BrightnessIncreasing", "ColorIncreasing", "ContrastIncreasing",
            "Equalize", "Invert", "PosterizeIncreasing", "SharpnessIncreasing"});
  }
  args.set("operations", names);
  if (name != "3a") args.set("weights", weights);
}

void set_number(std::string_view op, std::string_view part, Args& args,
                std::vector<std::string>& warnings) {
  const std::string_view word = part.substr(0, part.find_first_of("0123456789"));
  const auto* key = std::ranges::find_if(
      kKeys, [&](const Key& each) { return each.op == op && each.key == word; });
  double number = 0;
  const char* end = part.data() + part.size();
  const auto parsed = std::from_chars(part.data() + word.size(), end, number);
  if (key == std::end(kKeys) || parsed.ec != std::errc() || parsed.ptr != end) {
    std::vector<std::string_view> known;
    for (const Key& each : kKeys) {
      if (each.op == op) known.push_back(each.key);
    }
    fail(Status::kInvalidArgument, "it has the part '", part, "', expected a number after one of ",
         join(known));
  }
  require(!args.has(key->argument), "it has '", word, "' twice");
  if (key->is_flag && number == 0) {
    warnings.push_back(cat("'", part, "' in argument 'config' turns '", key->argument,
                           "' on, as it does in timm; leave it out to turn that off"));
  }
  args.set(key->argument, key->is_flag ? 1.0 : number);
}

}  // namespace

Args args_from_config(std::string_view op, const std::string& config,
                      std::vector<std::string>& warnings) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(config, '-'))
    parts.emplace_back(part.begin(), part.end());
  const std::string_view first = parts.empty() ? "" : parts[0];
  const std::string_view meant = first == "rand"     ? "rand_augment"
                                 : first == "augmix" ? "augmix"
                                                     : "auto_augment";
  require(!first.empty(), "it has no first part");
  require(meant == op, "one that begins with '", first, "' is for ", meant);

  Args args;
  args.set("style", "timm");
  if (op == "auto_augment") {
    args.set("policy", Value::Strings{std::string(first == "3a" ? "three_augment" : first)});
  }
  for (size_t k = 1; k < parts.size(); ++k) {
    if (op == "rand_augment" && parts[k].starts_with('t')) {
      require(!args.has("operations"), "it has 't' twice");
      set_operations(parts[k].substr(1), args);
    } else {
      set_number(op, parts[k], args, warnings);
    }
  }
  return args;
}

}  // namespace feedline::photo
