// The transforms of torchvision and timm by name, and what value a magnitude gives each of them.
#pragma once

#include <span>
#include <string_view>

#include "ops/photo/operation.h"

namespace feedline::photo {

// timm has several scales for some kinds of operation, and a name for each.
enum class Scale : uint8_t { kPlain, kIncreasing, kOriginal, kRelative, kDesaturate, kRandom };

struct Transform {
  std::string_view name;
  Kind kind;
  Scale scale = Scale::kPlain;

  bool is_in_torchvision() const;
};

std::span<const Transform> all_transforms();

// The name must be one of theirs.
const Transform& find_transform(std::string_view name);

// torchvision's classes differ in how far their magnitudes reach.
enum class Reach : uint8_t { kUsual, kWide, kAugMix };

struct TorchvisionScale {
  Reach reach;
  int64_t bins;

  // It draws the sign.
  double value(const Transform& transform, int64_t bin, const Canvas& canvas, Random& random) const;
};

struct TimmScale {
  double deviation;  // Above kUniformMagnitudes, magnitudes are uniform from 0.
  double most;
  double translate_pct;
  double translate_const;

  // It draws the magnitude's noise, and the sign.
  double value(const Transform& transform, double magnitude, const Canvas& canvas,
               Random& random) const;
};

constexpr double kUniformMagnitudes = 100;
constexpr double kFullTimmMagnitude = 10;

}  // namespace feedline::photo
