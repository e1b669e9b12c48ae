// Making images whose pixels each come from some place in the input.
#pragma once

#include <array>
#include <cmath>
#include <functional>

#include "ops/filters/planes.h"

namespace feedline::filters {

// In the input, where (0, 0) is the corner of the first pixel.
struct Place {
  double x;
  double y;
};

// The rule that gives each pixel of one frame its place. The rules share one struct, and so one
// kernel, in which all threads of a block take the same branch.
struct Mapping {
  enum class Kind : uint8_t { kIdentity, kTables, kPerspective, kWaves, kSphere, kJitter, kGrid };

  FDL_HOST_DEVICE Place at(int32_t row, int32_t column, int32_t columns) const {
    const double x = column;
    const double y = row;
    const int64_t index = int64_t{row} * columns + column;
    const Place own = {x + 0.5, y + 0.5};
    const auto linear = [&](int k) { return matrix[k] * x + (matrix[k + 1] * y + matrix[k + 2]); };
    switch (kind) {
      case Kind::kTables:
        return {xs[index] + amount, ys[index] + amount};
      case Kind::kPerspective: {
        const double scale = 1 / linear(6);
        return {linear(0) * scale, linear(3) * scale};
      }
      case Kind::kWaves:
        return {x + xs[row], y + ys[column]};
      case Kind::kSphere: {
        const Place away = {own.x - size.x / 2, own.y - size.y / 2};
        const double scale = std::sqrt(away.x * away.x + away.y * away.y) * amount;
        return {size.x / 2 + away.x * scale, size.y / 2 + away.y * scale};
      }
      case Kind::kJitter: {
        const uint64_t bits = random.bits_at(index);
        const auto count = static_cast<int64_t>(amount);
        const int64_t half = count / 2;
        const auto shift = [&](uint32_t draw) {
          return static_cast<double>((draw * count >> 32) - half);
        };
        return {own.x + shift(bits), own.y + shift(bits >> 32)};
      }
      case Kind::kGrid: {
        const auto is_covered = [&](double tiles) { return tiles - std::floor(tiles) < amount; };
        return is_covered(linear(0)) && is_covered(linear(3)) ? Place{-1, -1} : own;
      }
      default:
        return own;
    }
  }

  Kind kind = Kind::kIdentity;

  // What is added to the tables, the reciprocal of the sphere's radius, the number of shifts that
  // the jitter draws from, or the covered share of a grid's tile.
  double amount = 0;

  // From a column and a row to a place in perspective, or to a number of the grid's tiles.
  std::array<double, 9> matrix = {};

  // A place for each pixel, or the waves' shift for each row and for each column.
  const float* xs = nullptr;
  const float* ys = nullptr;

  Place size = {};  // Of the image that holds the sphere.
  Random random = {0, 0};
};

enum class Interpolation : uint8_t { kNearest, kLinear, kCubic };

Interpolation interpolation_named(std::string_view name);

struct Size {
  int64_t height;
  int64_t width;
};

struct Sampling {
  Interpolation interpolation = Interpolation::kNearest;
  Border border = Border::kConstant;
  Numbers fill_value = {};  // Of a constant border, for each channel or for all. By default 0.

  // The output's size. It throws for whatever is wrong with the sample, as `mapping` must not.
  std::function<Size(int64_t sample, const Planes& input)> size;
  std::function<Mapping(int64_t sample, int64_t frame, const Planes& input)> mapping;
};

// Adds the output, which has the first input's type and layout.
void sample_images(RunContext& ctx, const Sampling& sampling);

}  // namespace feedline::filters
