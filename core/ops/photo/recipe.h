// What RandAugment and its kin share: their arguments, and drawing operations in either style.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/photo/transforms.h"

namespace feedline::photo {

// With the input, the outputs `images` and `draws`, and the arguments that all recipes have.
// `check` adds the operator's own rules, and sees the arguments that `config` stands for too.
Schema recipe_schema(const char* name, const char* doc, void (*check)(const GivenArgs&));

ArgSpec config_arg(const char* example);
ArgSpec magnitude_std_arg(const char* default_text);
ArgSpec operations_arg();

bool is_timm(const Args& args);

// Refuses these arguments, unless the style is the one that has them.
void require_style(const GivenArgs& given, const char* style,
                   std::initializer_list<const char*> names);

// Warns if timm's style would cut this constant magnitude short.
void warn_if_clipped(const GivenArgs& given, const char* magnitude);

// A constant argument that is a number, or `otherwise` if it is absent.
double number_or(const Args& args, std::string_view name, double otherwise);

using Transforms = std::vector<const Transform*>;

// Those of the argument `operations`, or else those with the usual names.
Transforms transforms_or(const Args& args, std::span<const std::string_view> usual);

// One run of a recipe.
class Recipe {
 public:
  // Gets a sample's number, canvas and draws, and appends the sample's operations.
  using Draw = std::function<void(int64_t, const Canvas&, Random&, std::vector<Operation>&)>;

  // `op` is the operator's name. It adds the output `images`.
  Recipe(RunContext& ctx, std::string_view op, Reach reach);

  // With those that `config` stands for.
  const Args& args() const { return args_; }
  const Batch& output() const { return output_; }
  int64_t bins() const { return torchvision_.bins; }

  Canvas canvas(int64_t sample) const;

  // `magnitude` is a bin in torchvision's style.
  Operation operation(const Transform& transform, double magnitude, const Canvas& canvas,
                      Random& random) const;

  // All the rest, for a recipe that is one chain of operations.
  void apply(const Draw& draw) const;

 private:
  RunContext& ctx_;
  Args args_;
  const Batch& output_;
  bool is_timm_;
  TorchvisionScale torchvision_;
  TimmScale timm_;
  std::optional<Sampling> sampling_;  // Without it, each operation draws linear or cubic.
  Numbers fill_;
};

}  // namespace feedline::photo
