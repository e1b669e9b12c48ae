#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/audio/projection.h"
#include "ops/common/axes.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kMfcc(
    Schema("mfcc",
           "Gives the first coefficients of SciPy's discrete cosine transform along one axis. Of "
           "a mel spectrogram in decibels, those are the mel-frequency cepstral coefficients.")
        .input({.name = "mel", .doc = "Numbers of any shape."})
        .output({.name = "mfcc", .doc = "float32, with the coefficients along the axis."})
        .arg({.name = "n_mfcc",
              .type = ArgType::kInt,
              .doc = "How many coefficients to keep, if the axis has that many values.",
              .default_value = 20,
              .min = 1})
        .arg(axis_arg("The axis to transform, counted from the end if negative. By default `f` in "
                      "the layout, or else the last axis but one, or the only one."))
        .arg({.name = "dct_type",
              .type = ArgType::kInt,
              .doc = "The type of the transform.",
              .default_value = 2,
              .min = 1,
              .max = 4})
        .arg({.name = "normalize",
              .type = ArgType::kBool,
              .doc = "Whether the transform is orthonormal, as librosa's is by default.",
              .default_value = false})
        .arg({.name = "lifter",
              .type = ArgType::kFloat,
              .doc = "Unless it is 0, coefficient i is multiplied by "
                     "1 + lifter / 2 * sin(pi * (i + 1) / lifter).",
              .default_value = 0.0,
              .min = 0})
        .cpu_and_gpu(run));

constexpr int64_t kLargestMatrix = 1 << 24;

// The weight of value n in coefficient k. The four types differ in whether values and coefficients
// lie on the grid, with one of them on the axis of symmetry, or half a step off it.
double dct_weight(int64_t type, bool orthonormal, int size, int k, int n) {
  const bool values_on_grid = type == 1 || type == 3;
  const bool coefficients_on_grid = type == 1 || type == 2;
  const int half_period = type == 1 ? size - 1 : size;
  const bool value_on_axis = values_on_grid && n % half_period == 0;
  const bool coefficient_on_axis = coefficients_on_grid && k % half_period == 0;
  const double cosine = std::cos(std::numbers::pi * (k + (coefficients_on_grid ? 0 : 0.5)) *
                                 (n + (values_on_grid ? 0 : 0.5)) / half_period);
  if (!orthonormal) return value_on_axis ? cosine : 2 * cosine;
  return cosine *
         std::sqrt((value_on_axis ? 1.0 : 2.0) / (coefficient_on_axis ? 2 : 1) / half_period);
}

void add_cosines(const Args& args, int size, MatrixRows& rows) {
  const int64_t type = args.integer("dct_type");
  const bool orthonormal = args.flag("normalize");
  const double lifter = args.floats("lifter")[0];
  const int64_t count = std::min<int64_t>(args.integer("n_mfcc"), size);
  require_fit(type != 1 || size != 1, "the axis has 1 value, but dct_type 1 needs at least 2");
  require_fit(count * size <= kLargestMatrix, count, " coefficients of ", size,
              " values need more than the limit of ", kLargestMatrix, " weights");
  std::vector<double> row(size);
  for (int k = 0; k < count; ++k) {
    const double lift =
        lifter == 0 ? 1 : 1 + lifter / 2 * std::sin(std::numbers::pi * (k + 1) / lifter);
    for (int n = 0; n < size; ++n) row[n] = lift * dct_weight(type, orthonormal, size, k, n);
    rows.add(0, row);
  }
}

int axis_of(const Args& args, const Batch& input) {
  require(input.rank() > 0, "the input is a scalar, expected a mel spectrogram");
  if (args.has("axis")) return axis_at(args.integer("axis"), input.rank(), "axis");
  const size_t named = input.layout().find('f');
  return named == std::string::npos ? std::max(input.rank() - 2, 0) : static_cast<int>(named);
}

void run(RunContext& ctx) {
  project(ctx, axis_of(ctx.args(), ctx.input()), [&](int size, MatrixRows& rows) {
    const int64_t wanted = ctx.args().integer("n_mfcc");
    if (size != 0 && size < wanted) {
      ctx.warn("n_mfcc", cat("argument 'n_mfcc' is ", wanted, ", but an axis of ", size,
                             " values gives only ", size, " coefficients"));
    }
    add_cosines(ctx.args(), size, rows);
  });
}

}  // namespace
}  // namespace feedline
