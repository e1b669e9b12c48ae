#include "ops/photo/transforms.h"

#include <algorithm>
#include <cmath>

#include "ops/random/normal.h"

namespace feedline::photo {
namespace {

constexpr Transform kTransforms[] = {
    {"Identity", Kind::kIdentity},
    {"ShearX", Kind::kShearX},
    {"ShearY", Kind::kShearY},
    {"TranslateX", Kind::kTranslateX},
    {"TranslateY", Kind::kTranslateY},
    {"Rotate", Kind::kRotate},
    {"Brightness", Kind::kBrightness},
    {"Color", Kind::kColor},
    {"Contrast", Kind::kContrast},
    {"Sharpness", Kind::kSharpness},
    {"Posterize", Kind::kPosterize},
    {"Solarize", Kind::kSolarize},
    {"AutoContrast", Kind::kAutocontrast},
    {"Equalize", Kind::kEqualize},
    {"Invert", Kind::kInvert},
    {"TranslateXRel", Kind::kTranslateX, Scale::kRelative},
    {"TranslateYRel", Kind::kTranslateY, Scale::kRelative},
    {"BrightnessIncreasing", Kind::kBrightness, Scale::kIncreasing},
    {"ColorIncreasing", Kind::kColor, Scale::kIncreasing},
    {"ContrastIncreasing", Kind::kContrast, Scale::kIncreasing},
    {"SharpnessIncreasing", Kind::kSharpness, Scale::kIncreasing},
    {"PosterizeIncreasing", Kind::kPosterize, Scale::kIncreasing},
    {"PosterizeOriginal", Kind::kPosterize, Scale::kOriginal},
    {"SolarizeIncreasing", Kind::kSolarize, Scale::kIncreasing},
    {"SolarizeAdd", Kind::kSolarizeAdd},
    {"Desaturate", Kind::kColor, Scale::kDesaturate},
    {"GaussianBlur", Kind::kGaussianBlur},
    {"GaussianBlurRand", Kind::kGaussianBlur, Scale::kRandom},
};

double with_any_sign(double value, Random& random) { return random.below(2) == 0 ? value : -value; }

double next_normal(Random& random) {
  constexpr int64_t kHalf = int64_t{1} << 32;
  const auto high = static_cast<uint64_t>(random.below(kHalf));
  return draws::standard_normal(high << 32 | random.below(kHalf));
}

// An element of torch.linspace, which counts from the nearer end and rounds once, to float32.
// Shifts and thresholds are then cut to whole numbers, so the last bit can show.
double spaced(double from, double to, int64_t index, int64_t count) {
  const auto first = static_cast<float>(from);
  const auto last = static_cast<float>(to);
  const float step = (last - first) / static_cast<float>(count - 1);
  return index < count / 2 ? std::fma(step, static_cast<float>(index), first)
                           : std::fma(-step, static_cast<float>(count - 1 - index), last);
}

}  // namespace

bool Transform::is_in_torchvision() const {
  return scale == Scale::kPlain && kind <= Kind::kInvert;
}

std::span<const Transform> all_transforms() { return kTransforms; }

const Transform& find_transform(std::string_view name) {
  const auto* found = std::ranges::find(kTransforms, name, &Transform::name);
  if (found == std::end(kTransforms)) fail(Status::kInternal, "there is no transform ", name);
  return *found;
}

double TorchvisionScale::value(const Transform& transform, int64_t bin, const Canvas& canvas,
                               Random& random) const {
  const bool wide = reach == Reach::kWide;
  const auto within = [&](double most) {
    return with_any_sign(spaced(0, most, bin, bins), random);
  };
  switch (transform.kind) {
    case Kind::kShearX:
    case Kind::kShearY:
      return within(wide ? 0.99 : 0.3);
    case Kind::kTranslateX:
    case Kind::kTranslateY: {
      const double extent = transform.kind == Kind::kTranslateX ? canvas.width : canvas.height;
      const double most = reach == Reach::kAugMix ? extent / 3 : 150.0 / 331 * extent;
      return std::trunc(within(wide ? 32 : most));
    }
    case Kind::kRotate:
      return within(wide ? 135 : 30);
    case Kind::kBrightness:
    case Kind::kColor:
    case Kind::kContrast:
    case Kind::kSharpness:
      return 1 + within(wide ? 0.99 : 0.9);
    case Kind::kPosterize: {
      const auto bins_per_bit = static_cast<float>(static_cast<double>(bins - 1) / (wide ? 6 : 4));
      const float most_bits = reach == Reach::kAugMix ? 4 : 8;
      return std::nearbyint(most_bits - static_cast<float>(bin) / bins_per_bit);
    }
    case Kind::kSolarize:
      return 255 * spaced(1, 0, bin, bins);
    default:
      return 0;
  }
}

double TimmScale::value(const Transform& transform, double magnitude, const Canvas& canvas,
                        Random& random) const {
  if (deviation > kUniformMagnitudes) {
    magnitude *= random.uniform();
  } else if (deviation > 0) {
    magnitude += deviation * next_normal(random);
  }
  const double level = std::clamp(magnitude, 0.0, most) / kFullTimmMagnitude;
  const Scale scale = transform.scale;
  switch (transform.kind) {
    case Kind::kShearX:
    case Kind::kShearY:
      return with_any_sign(level * 0.3, random);
    case Kind::kTranslateX:
    case Kind::kTranslateY: {
      const double extent = transform.kind == Kind::kTranslateX ? canvas.width : canvas.height;
      return with_any_sign(
          scale == Scale::kRelative ? level * translate_pct * extent : level * translate_const,
          random);
    }
    case Kind::kRotate:
      return with_any_sign(level * 30, random);
    case Kind::kBrightness:
    case Kind::kColor:
    case Kind::kContrast:
    case Kind::kSharpness:
      if (scale == Scale::kDesaturate) return 1 - std::min(0.5 + 0.5 * level, 1.0);
      if (scale == Scale::kPlain) return level * 1.8 + 0.1;
      return std::max(1 + with_any_sign(level * 0.9, random), 0.1);
    case Kind::kPosterize: {
      const double bits = std::trunc(level * 4);
      return scale == Scale::kPlain ? bits : scale == Scale::kOriginal ? 4 + bits : 4 - bits;
    }
    case Kind::kSolarize: {
      const double threshold = std::min(std::trunc(level * 256), 256.0);
      return scale == Scale::kPlain ? threshold : 256 - threshold;
    }
    case Kind::kSolarizeAdd:
      return std::min(std::trunc(level * 110), 128.0);
    case Kind::kGaussianBlur:
      if (scale == Scale::kPlain) return std::min(0.1 + 1.9 * level, 2.0);
      return 0.1 + (2 * std::min(level, 1.0) - 0.1) * random.uniform();
    default:
      return 0;
  }
}

}  // namespace feedline::photo
