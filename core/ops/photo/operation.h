// The operations that recipes are made of, in the terms of torchvision and timm, and the edits that
// carry them out.
#pragma once

#include <functional>
#include <span>

#include "ops/photo/chain.h"

namespace feedline::photo {

// The output `draws` shows these numbers, so they must never change.
enum class Kind : uint8_t {
  kIdentity,
  kShearX,  // The value is the shift for each pixel's distance from the top left corner.
  kShearY,
  kTranslateX,  // Pixels to the right.
  kTranslateY,  // Pixels down.
  kRotate,      // Degrees, counterclockwise about the centre.
  kBrightness,  // A factor, as for the next three.
  kColor,
  kContrast,
  kSharpness,
  kPosterize,  // The bits that are kept.
  kSolarize,   // The threshold.
  kAutocontrast,
  kEqualize,
  kInvert,
  kSolarizeAdd,   // What the levels below 128 gain.
  kGaussianBlur,  // The standard deviation.
  kHue,           // Turns.
};

inline bool is_geometric(Kind kind) { return kind >= Kind::kShearX && kind <= Kind::kRotate; }

enum class Sampling : uint8_t { kNearest, kLinear, kCubic };

// Bounds factors, so that the arithmetic on bytes fits an int.
constexpr double kLargestFactor = 1e6;

struct Operation {
  Kind kind = Kind::kIdentity;
  double value = 0;
  Sampling sampling = Sampling::kNearest;
};

// What the operations need to know of one sample.
struct Canvas {
  double height = 0;
  double width = 0;
  uint8_t fill[3] = {};
  bool has_fill = false;   // Whether the fill was asked for.
  bool as_tensor = false;  // Where torchvision's code for tensors differs from Pillow, follow it.
};

void append_edits(const Operation& operation, const Canvas& canvas, Chain& chain);

// The flag `return_draws`, and the output that it asks for.
ArgSpec return_draws_arg();
OutputSpec draws_output();

// Adds that output, with a row for each operation. With `chain_numbers` they are a fourth column.
void add_draws_output(RunContext& ctx, const std::vector<std::vector<Operation>>& drawn,
                      const std::vector<std::vector<int>>* chain_numbers = nullptr);

}  // namespace feedline::photo
