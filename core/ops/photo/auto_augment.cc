// `auto_augment`, and the policies that were found by search (Cubuk and others, 2019).
#include <algorithm>

#include "ops/photo/recipe.h"

namespace feedline::photo {
namespace {

struct Stage {
  std::string_view transform = {};
  double probability = 0;
  double magnitude = 0;
};

// A sample gets one of a policy's choices.
using Choice = Stage[2];

constexpr Choice kImageNet[] = {
    {{"Posterize", 0.4, 8}, {"Rotate", 0.6, 9}}, {{"Solarize", 0.6, 5}, {"AutoContrast", 0.6}},
    {{"Equalize", 0.8}, {"Equalize", 0.6}},      {{"Posterize", 0.6, 7}, {"Posterize", 0.6, 6}},
    {{"Equalize", 0.4}, {"Solarize", 0.2, 4}},   {{"Equalize", 0.4}, {"Rotate", 0.8, 8}},
    {{"Solarize", 0.6, 3}, {"Equalize", 0.6}},   {{"Posterize", 0.8, 5}, {"Equalize", 1}},
    {{"Rotate", 0.2, 3}, {"Solarize", 0.6, 8}},  {{"Equalize", 0.6}, {"Posterize", 0.4, 6}},
    {{"Rotate", 0.8, 8}, {"Color", 0.4, 0}},     {{"Rotate", 0.4, 9}, {"Equalize", 0.6}},
    {{"Equalize", 0}, {"Equalize", 0.8}},        {{"Invert", 0.6}, {"Equalize", 1}},
    {{"Color", 0.6, 4}, {"Contrast", 1, 8}},     {{"Rotate", 0.8, 8}, {"Color", 1, 2}},
    {{"Color", 0.8, 8}, {"Solarize", 0.8, 7}},   {{"Sharpness", 0.4, 7}, {"Invert", 0.6}},
    {{"ShearX", 0.6, 5}, {"Equalize", 1}},       {{"Color", 0.4, 0}, {"Equalize", 0.6}},
    {{"Equalize", 0.4}, {"Solarize", 0.2, 4}},   {{"Solarize", 0.6, 5}, {"AutoContrast", 0.6}},
    {{"Invert", 0.6}, {"Equalize", 1}},          {{"Color", 0.6, 4}, {"Contrast", 1, 8}},
    {{"Equalize", 0.8}, {"Equalize", 0.6}},
};

constexpr Choice kCifar10[] = {
    {{"Invert", 0.1}, {"Contrast", 0.2, 6}},
    {{"Rotate", 0.7, 2}, {"TranslateX", 0.3, 9}},
    {{"Sharpness", 0.8, 1}, {"Sharpness", 0.9, 3}},
    {{"ShearY", 0.5, 8}, {"TranslateY", 0.7, 9}},
    {{"AutoContrast", 0.5}, {"Equalize", 0.9}},
    {{"ShearY", 0.2, 7}, {"Posterize", 0.3, 7}},
    {{"Color", 0.4, 3}, {"Brightness", 0.6, 7}},
    {{"Sharpness", 0.3, 9}, {"Brightness", 0.7, 9}},
    {{"Equalize", 0.6}, {"Equalize", 0.5}},
    {{"Contrast", 0.6, 7}, {"Sharpness", 0.6, 5}},
    {{"Color", 0.7, 7}, {"TranslateX", 0.5, 8}},
    {{"Equalize", 0.3}, {"AutoContrast", 0.4}},
    {{"TranslateY", 0.4, 3}, {"Sharpness", 0.2, 6}},
    {{"Brightness", 0.9, 6}, {"Color", 0.2, 8}},
    {{"Solarize", 0.5, 2}, {"Invert", 0}},
    {{"Equalize", 0.2}, {"AutoContrast", 0.6}},
    {{"Equalize", 0.2}, {"Equalize", 0.6}},
    {{"Color", 0.9, 9}, {"Equalize", 0.6}},
    {{"AutoContrast", 0.8}, {"Solarize", 0.2, 8}},
    {{"Brightness", 0.1, 3}, {"Color", 0.7, 0}},
    {{"Solarize", 0.4, 5}, {"AutoContrast", 0.9}},
    {{"TranslateY", 0.9, 9}, {"TranslateY", 0.7, 9}},
    {{"AutoContrast", 0.9}, {"Solarize", 0.8, 3}},
    {{"Equalize", 0.8}, {"Invert", 0.1}},
    {{"TranslateY", 0.7, 9}, {"AutoContrast", 0.9}},
};

constexpr Choice kSvhn[] = {
    {{"ShearX", 0.9, 4}, {"Invert", 0.2}},          {{"ShearY", 0.9, 8}, {"Invert", 0.7}},
    {{"Equalize", 0.6}, {"Solarize", 0.6, 6}},      {{"Invert", 0.9}, {"Equalize", 0.6}},
    {{"Equalize", 0.6}, {"Rotate", 0.9, 3}},        {{"ShearX", 0.9, 4}, {"AutoContrast", 0.8}},
    {{"ShearY", 0.9, 8}, {"Invert", 0.4}},          {{"ShearY", 0.9, 5}, {"Solarize", 0.2, 6}},
    {{"Invert", 0.9}, {"AutoContrast", 0.8}},       {{"Equalize", 0.6}, {"Rotate", 0.9, 3}},
    {{"ShearX", 0.9, 4}, {"Solarize", 0.3, 3}},     {{"ShearY", 0.8, 8}, {"Invert", 0.7}},
    {{"Equalize", 0.9}, {"TranslateY", 0.6, 6}},    {{"Invert", 0.9}, {"Equalize", 0.6}},
    {{"Contrast", 0.3, 3}, {"Rotate", 0.8, 4}},     {{"Invert", 0.8}, {"TranslateY", 0, 2}},
    {{"ShearY", 0.7, 6}, {"Solarize", 0.4, 8}},     {{"Invert", 0.6}, {"Rotate", 0.8, 4}},
    {{"ShearY", 0.3, 7}, {"TranslateX", 0.9, 3}},   {{"ShearX", 0.1, 6}, {"Invert", 0.6}},
    {{"Solarize", 0.7, 2}, {"TranslateY", 0.6, 7}}, {{"ShearY", 0.8, 4}, {"Invert", 0.8}},
    {{"ShearX", 0.7, 9}, {"TranslateY", 0.8, 3}},   {{"ShearY", 0.8, 5}, {"AutoContrast", 0.7}},
    {{"ShearX", 0.7, 2}, {"Invert", 0.1}},
};

// That of EfficientNet's training.
constexpr Choice kV0[] = {
    {{"Equalize", 0.8}, {"ShearY", 0.8, 4}},        {{"Color", 0.4, 9}, {"Equalize", 0.6}},
    {{"Color", 0.4, 1}, {"Rotate", 0.6, 8}},        {{"Solarize", 0.8, 3}, {"Equalize", 0.4}},
    {{"Solarize", 0.4, 2}, {"Solarize", 0.6, 2}},   {{"Color", 0.2, 0}, {"Equalize", 0.8}},
    {{"Equalize", 0.4}, {"SolarizeAdd", 0.8, 3}},   {{"ShearX", 0.2, 9}, {"Rotate", 0.6, 8}},
    {{"Color", 0.6, 1}, {"Equalize", 1}},           {{"Invert", 0.4}, {"Rotate", 0.6, 0}},
    {{"Equalize", 1}, {"ShearY", 0.6, 3}},          {{"Color", 0.4, 7}, {"Equalize", 0.6}},
    {{"Posterize", 0.4, 6}, {"AutoContrast", 0.4}}, {{"Solarize", 0.6, 8}, {"Color", 0.6, 9}},
    {{"Solarize", 0.2, 4}, {"Rotate", 0.8, 9}},     {{"Rotate", 1, 7}, {"TranslateYRel", 0.8, 9}},
    {{"ShearX", 0, 0}, {"Solarize", 0.8, 4}},       {{"ShearY", 0.8, 0}, {"Color", 0.6, 4}},
    {{"Color", 1, 0}, {"Rotate", 0.6, 2}},          {{"Equalize", 0.8}, {"Equalize", 0}},
    {{"Equalize", 1}, {"AutoContrast", 0.6}},       {{"ShearY", 0.4, 7}, {"SolarizeAdd", 0.6, 7}},
    {{"Posterize", 0.8, 2}, {"Solarize", 0.6, 10}}, {{"Solarize", 0.6, 8}, {"Equalize", 0.6}},
    {{"Color", 0.8, 6}, {"Rotate", 0.4, 5}},
};

// That of DeiT III (Touvron, Cord and Jegou, 2022).
constexpr Choice kThreeAugment[] = {
    {{"Solarize", 1, 5}}, {{"Desaturate", 1, 10}}, {{"GaussianBlurRand", 1, 10}}};

struct Policy {
  std::string_view name;
  std::string_view style;
  std::span<const Choice> choices;
  std::string_view posterize = "Posterize";  // timm's variants differ in this transform alone.
};

// A style's first policy is its default.
constexpr Policy kPolicies[] = {
    {"imagenet", "torchvision", kImageNet},
    {"cifar10", "torchvision", kCifar10},
    {"svhn", "torchvision", kSvhn},
    {"v0", "timm", kV0},
    {"v0r", "timm", kV0, "PosterizeIncreasing"},
    {"original", "timm", kImageNet, "PosterizeOriginal"},
    {"originalr", "timm", kImageNet, "PosterizeIncreasing"},
    {"three_augment", "timm", kThreeAugment},
};

const Policy& policy_of(const Args& args) {
  return args.has("policy") ? *std::ranges::find(kPolicies, args.string("policy"), &Policy::name)
                            : *std::ranges::find(kPolicies, args.string("style"), &Policy::style);
}

void check(const GivenArgs& given) {
  const Policy& policy = policy_of(given.values);
  require(policy.style == given.values.string("style"), "argument 'policy' is '", policy.name,
          "', which needs style='", policy.style, "'");
}

void run(RunContext& ctx) {
  const Recipe recipe(ctx, "auto_augment", Reach::kUsual);
  const Policy& policy = policy_of(recipe.args());
  recipe.apply([&](int64_t, const Canvas& canvas, Random& random, auto& operations) {
    for (const Stage& stage : policy.choices[random.below(std::ssize(policy.choices))]) {
      if (random.uniform() >= stage.probability) continue;
      const Transform& transform =
          find_transform(stage.transform == "Posterize" ? policy.posterize : stage.transform);
      operations.push_back(recipe.operation(transform, stage.magnitude, canvas, random));
    }
  });
}

ArgSpec policy_arg() {
  ArgSpec spec = {.name = "policy",
                  .type = ArgType::kString,
                  .doc =
                      "The first three are torchvision's, and the others timm's, which calls the "
                      "last `3a`. By default `imagenet` or `v0`."};
  for (const Policy& policy : kPolicies) spec.choices.emplace_back(policy.name);
  return spec;
}

const Registration kAutoAugment(
    recipe_schema(
        "auto_augment",
        "AutoAugment: applies a pair of operations, chosen at random for each sample from "
        "a policy that gives each its probability and magnitude.",
        check)
        .arg(config_arg("original-mstd0.5"))
        .arg(policy_arg())
        .arg(magnitude_std_arg("0"))
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline::photo
