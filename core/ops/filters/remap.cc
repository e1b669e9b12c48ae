// `remap` and `warp_perspective`: the caller says where each pixel comes from.
#include <algorithm>
#include <limits>

#include "ops/augment/warp_args.h"
#include "ops/common/convert.h"
#include "ops/common/mistakes.h"
#include "ops/filters/sampling.h"
#include "ops/image/image.h"

namespace feedline::filters {
namespace {

ArgSpec interpolation_arg(const char* name) {
  return {.name = name,
          .type = ArgType::kString,
          .doc =
              "`linear` blends 4 pixels and `cubic` 16. `nn` copies the nearest one, as a mask "
              "needs.",
          .default_value = "linear",
          .choices = {"nn", "linear", "cubic"},
          .choice_prefix = "interp_"};
}

ArgSpec pixel_origin_arg() {
  return {
      .name = "pixel_origin",
      .type = ArgType::kString,
      .doc = "Whether (0, 0) is the `corner` of the first pixel or, as in OpenCV, its `center`.",
      .default_value = "corner",
      .choices = {"corner", "center"}};
}

// How far the caller's origin lies from the corner.
double origin_of(const RunContext& ctx) {
  return ctx.args().string("pixel_origin") == "center" ? 0.5 : 0;
}

Size size_of_map(const FrameValues& maps, int64_t sample, int64_t frames, const char* input) {
  const Shape shape = maps.shape(sample, frames, input);
  require(shape.rank() == 2 || (shape.rank() == 3 && shape[2] == 1), "input '", input,
          "' has shape ", shape, ", expected a height and a width, and at most one channel");
  return {shape[0], shape[1]};
}

void run_remap(RunContext& ctx) {
  const FrameValues xs(converted(ctx, ctx.input(1), DType::kFloat32));
  const FrameValues ys(converted(ctx, ctx.input(2), DType::kFloat32));
  const double origin = origin_of(ctx);
  const auto size = [&](int64_t i, const Planes& input) {
    const Size x = size_of_map(xs, i, input.frames, "mapx");
    const Size y = size_of_map(ys, i, input.frames, "mapy");
    require(x.height == y.height && x.width == y.width, "the maps have the shapes ",
            xs.batch().shape(i), " and ", ys.batch().shape(i), ", expected one size");
    return x;
  };
  const auto mapping = [&](int64_t i, int64_t frame, const Planes&) {
    return Mapping{.kind = Mapping::Kind::kTables,
                   .amount = origin,
                   .xs = reinterpret_cast<const float*>(xs.data(i, frame)),
                   .ys = reinterpret_cast<const float*>(ys.data(i, frame))};
  };
  sample_images(ctx, {.interpolation = interpolation_named(ctx.args().string("interp")),
                      .size = size,
                      .mapping = mapping});
}

Schema remap_schema() {
  return Schema("remap",
                "Takes each pixel from the place in the input that two maps give. What lies "
                "outside the input is 0.")
      .input(image_input())
      .input({.name = "mapx",
              .doc = "For each pixel of the output, its x in the input, taken as float32. It may "
                     "be given per frame."})
      .input({.name = "mapy", .doc = "The same for y."})
      .output(
          {.name = "images", .doc = "Images of the maps' size, in the input's type and layout."})
      .arg(interpolation_arg("interp"))
      .arg(pixel_origin_arg())
      .cpu_and_gpu(run_remap);
}

const Registration kRemap(remap_schema());
const Registration kExperimentalRemap(as_experimental(remap_schema()));

using Matrix = std::array<double, 9>;

constexpr double kLargestEntry = std::numeric_limits<float>::max();

// Gives a multiple of the inverse, as a factor makes no difference to a perspective.
Matrix inverse_of(const Matrix& matrix) {
  const auto at = [&](int row, int column) { return matrix[row % 3 * 3 + column % 3]; };
  Matrix adjugate;
  for (int k = 0; k < 9; ++k) {
    const int row = k % 3;
    const int column = k / 3;
    adjugate[k] = at(row + 1, column + 1) * at(row + 2, column + 2) -
                  at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  require(matrix[0] * adjugate[0] + matrix[1] * adjugate[3] + matrix[2] * adjugate[6] != 0,
          "the matrix (", join(matrix),
          ") has no inverse, which it needs as argument 'inverse_map' is false");
  return adjugate;
}

// A Mapping takes a pixel's column and row, and gives a place that counts from the corner.
Matrix for_mapping(Matrix matrix, double origin) {
  for (int k = 0; k < 9; k += 3) matrix[k + 2] += (matrix[k] + matrix[k + 1]) * (0.5 - origin);
  for (int k = 0; k < 6; ++k) matrix[k] += matrix[6 + k % 3] * origin;
  return matrix;
}

// A sample has one matrix for all its frames, or one for each.
std::vector<Matrix> matrices_in(const Batch& batch, int64_t sample, int64_t frames) {
  const Shape shape = FrameValues(batch).shape(sample, frames, "mtx");
  require(shape == Shape{3, 3} || shape == Shape{9}, "the matrix has shape ", shape, ", expected ",
          Shape{3, 3}, " or ", Shape{9});
  std::vector<Matrix> matrices(batch.elements(sample) / 9);
  for (int64_t k = 0; k < batch.elements(sample); ++k) {
    const auto entry = load_as<double>(batch.dtype(), batch.data(sample), k);
    require(std::abs(entry) <= kLargestEntry, "the matrix holds ", entry,
            ", expected finite floats");
    matrices[k / 9][k % 9] = entry;
  }
  return matrices;
}

void run_perspective(RunContext& ctx) {
  const Numbers given = ctx.numbers("matrix");
  const Numbers sizes = ctx.numbers("size");
  const bool inverse_map = ctx.args().flag("inverse_map");
  const double origin = origin_of(ctx);
  warn_if_lost_in(ctx, "fill_value", ctx.input().dtype());
  std::vector<std::vector<Matrix>> matrices(ctx.size());
  const auto size = [&](int64_t i, const Planes& input) {
    if (given) {
      std::ranges::copy(given.list(i), matrices[i].emplace_back().begin());
    } else {
      matrices[i] = matrices_in(ctx.input(1), i, input.frames);
    }
    for (Matrix& matrix : matrices[i]) {
      matrix = for_mapping(inverse_map ? matrix : inverse_of(matrix), origin);
    }
    if (!sizes) return Size{input.height, input.width};
    return Size{std::llround(sizes.list(i).front()), std::llround(sizes.list(i).back())};
  };
  const auto mapping = [&](int64_t i, int64_t frame, const Planes&) {
    return Mapping{.kind = Mapping::Kind::kPerspective,
                   .matrix = matrices[i][frame % matrices[i].size()]};
  };
  sample_images(ctx, {.interpolation = interpolation_named(ctx.args().string("interp_type")),
                      .border = border_named(ctx.args().string("border_mode")),
                      .fill_value = ctx.numbers("fill_value"),
                      .size = size,
                      .mapping = mapping});
}

void check_perspective_args(const GivenArgs& given) {
  require_one_source_of_matrices(given);
  if (given.values.string("border_mode") != "constant") {
    given.warn_if_given("fill_value", "unless 'border_mode' is constant");
  }
}

Schema perspective_schema() {
  return Schema("warp_perspective",
                "Shows images as from another point of view, by a 3 x 3 matrix.")
      .input(image_input())
      .input({.name = "mtx",
              .doc = "A matrix for each sample or frame, in place of the argument `matrix`.",
              .optional = true,
              .on_host = true})
      .output({.name = "images",
               .doc = "The warped images, in the input's type and layout and by default of its "
                      "size."})
      .arg(matrix_arg(
          "The matrix, by rows. If it takes (x, y, 1) to (u, v, w), the output at (x, y) "
          "is the input at (u / w, v / w).",
          9, 9))
      .arg(inverse_map_arg())
      .arg(size_arg(
          "size", "The output's height and width, or one number for both; rounded to the nearest.",
          1, 2))
      .arg(interpolation_arg("interp_type"))
      .arg(pixel_origin_arg())
      .arg(border_mode_arg("`constant` is `fill_value`."))
      .arg({.name = "fill_value",
            .type = ArgType::kFloat,
            .doc = "What a constant border holds: a value for each channel, or one for all. By "
                   "default 0.",
            .per_sample = true,
            .max_count = kAnyCount})
      .check(check_perspective_args)
      .cpu_and_gpu(run_perspective);
}

const Registration kWarpPerspective(perspective_schema());
const Registration kExperimentalWarpPerspective(as_experimental(perspective_schema()));

}  // namespace
}  // namespace feedline::filters
