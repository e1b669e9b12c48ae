// Between sRGB and CIE Lab in bytes, scaled as in OpenCV: L from 0 to 255, and a and b around 128.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "codec/stages/intrinsics.h"

namespace feedline::filters {

struct Lab {
  int lightness;
  int a;
  int b;
};

// The curves are tables, as `pow` differs between the devices. The way to Lab has OpenCV's
// precision, because equalizing would magnify a difference of one level there.
class LabTables {
 public:
  LabTables() {
    for (int k = 0; k < 256; ++k) {
      const double value = k / 255.0;
      const double linear =
          value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
      linear_[k] = static_cast<uint16_t>(std::lrint(linear * kWhite));
    }
    for (int k = 0; k <= kWhite; ++k) {
      const double value = static_cast<double>(k) / kWhite;
      const double root = value < 216.0 / 24389 ? value * 841 / 108 + 16.0 / 116 : std::cbrt(value);
      root_[k] = static_cast<uint16_t>(std::lrint(root * kOne));
    }
    for (int k = 0; k < kGammaSteps; ++k) {
      const double value = static_cast<double>(k) / kGammaSteps;
      const double encoded =
          value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
      gamma_[k] = static_cast<uint8_t>(std::lrint(encoded * 255));
    }
  }

  FDL_INLINE Lab to_lab(const uint8_t* rgb) const {
    // The weights are those of X, Y and Z over D65's white, in 4096ths.
    const auto root_of = [&](int red, int green, int blue) -> int {
      const int sum = red * linear_[rgb[0]] + green * linear_[rgb[1]] + blue * linear_[rgb[2]];
      return root_[(sum + 2048) >> 12];
    };
    const int x = root_of(1777, 1541, 778);
    const int y = root_of(871, 2929, 296);
    const int z = root_of(73, 448, 3575);
    const auto to_byte = [](int scaled) { return clamp_to_byte((scaled + kOne / 2) >> kBits); };
    return {to_byte(296 * y - (16 * 255 * kOne + 50) / 100), to_byte(500 * (x - y) + 128 * kOne),
            to_byte(200 * (y - z) + 128 * kOne)};
  }

  FDL_INLINE void to_rgb(Lab lab, uint8_t* rgb) const {
    const auto cube = [](float root) {
      return root > 6.0F / 29 ? root * root * root : (root - 16.0F / 116) * (108.0F / 841);
    };
    const float root = static_cast<float>(lab.lightness) * (100.0F / 255 / 116) + 16.0F / 116;
    const float x = cube(root + static_cast<float>(lab.a - 128) * (1.0F / 500)) * 0.950456F;
    const float y = cube(root);
    const float z = cube(root - static_cast<float>(lab.b - 128) * (1.0F / 200)) * 1.088754F;
    const auto encode = [&](float linear) {
      const auto step = static_cast<int>(std::rint(linear * kGammaSteps));
      return gamma_[std::min(std::max(step, 0), kGammaSteps - 1)];
    };
    rgb[0] = encode(3.240479F * x - 1.53715F * y - 0.498535F * z);
    rgb[1] = encode(-0.969256F * x + 1.875991F * y + 0.041556F * z);
    rgb[2] = encode(0.055648F * x - 0.204043F * y + 1.057311F * z);
  }

 private:
  static constexpr int kWhite = 255 * 8;  // In linear light.
  static constexpr int kBits = 15;
  static constexpr int kOne = 1 << kBits;  // Among the roots.
  static constexpr int kGammaSteps = 4096;

  uint16_t linear_[256];
  uint16_t root_[kWhite + 1];
  uint8_t gamma_[kGammaSteps];
};

}  // namespace feedline::filters
