#include "ops/volume/warping.h"

#include <algorithm>
#include <limits>

#include "ops/augment/warp_args.h"
#include "ops/augment/warping.h"
#include "ops/volume/warp.h"

namespace feedline {
namespace {

using Vector = std::array<double, 3>;  // x, y and z, as in a map.
using Matrix = std::array<Vector, 3>;

Vector size_of_volume(const VolumeAxes& extents) {
  return {static_cast<double>(extents.x), static_cast<double>(extents.y),
          static_cast<double>(extents.z)};
}

struct VolumeWarping {
  // The output's size, unless the argument `size` gives it.
  std::function<Vector(int64_t sample, const Vector& input)> canvas;
  // From the output to the input. Its entries are within the range of a float.
  std::function<VolumeMap(int64_t sample, const Vector& input, const Vector& output)> map;
};

bool in_range(const VolumeMap& map) {
  return std::ranges::all_of(
      map, [](double entry) { return std::abs(entry) <= std::numeric_limits<float>::max(); });
}

// `why` ends the sentence "... which it needs as".
VolumeMap inverse_of(const VolumeMap& map, const char* why) {
  const auto cofactor = [&](int i, int j) {
    const auto at = [&](int down, int right) { return map[(i + down) % 3 * 4 + (j + right) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  double determinant = 0;
  for (int j = 0; j < 3; ++j) determinant += map[j] * cofactor(0, j);
  VolumeMap inverse = {};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      inverse[i * 4 + j] = cofactor(j, i) / determinant;
      inverse[i * 4 + 3] -= inverse[i * 4 + j] * map[j * 4 + 3];
    }
  }
  if (!in_range(inverse)) {
    fail(Status::kInvalidArgument, "the matrix (", join(map),
         ") has no inverse, which it needs as ", why);
  }
  return inverse;
}

// A map takes the centres of voxels, and the linear filter counts from centres too.
VolumeWarpAxis axis_for(const double* row, int64_t extent, int64_t stride, bool linear) {
  const double start = (row[0] + row[1] + row[2]) / 2 + row[3] - (linear ? 0.5 : 0);
  return {row[0], row[1], row[2], start, stride, static_cast<int32_t>(extent)};
}

void warp_on_host(const VolumeWarp& sample, const std::byte* fills, bool linear, TypePair types) {
  visit_sampling(linear, types, [&](auto is_linear, auto from, auto to) __attribute__((flatten)) {
    const VolumeWarp warp = sample;  // A copy, which the stores cannot be taken to change.
    for (int64_t i = 0; i < warp.voxels; ++i) make_voxel<is_linear>(warp, i, fills, from, to);
  });
}

void warp_volumes(RunContext& ctx, const VolumeWarping& warping) {
  const Batch& input = ctx.input();
  require_volumes(input);
  const std::string& layout = input.layout();
  WarpArgs args(ctx);
  const auto canvas_of = [&](int64_t i, const Vector& in) {
    if (!args.size) return warping.canvas(i, in);
    const std::vector<double> sides = values_for_axes(args.size, "size", i, 3);
    return Vector{std::round(sides[2]), std::round(sides[1]), std::round(sides[0])};
  };

  std::vector<VolumeMap> maps(ctx.size());
  std::vector<VolumeWarp> samples(ctx.size());
  const Batch& output = ctx.add_output({args.types.to, input.rank(), layout}, [&](int64_t i) {
    const VolumeAxes in = volume_extents(input.shape(i), layout);
    const Vector canvas = canvas_of(i, size_of_volume(in));
    const VolumeAxes out = {in.frames, static_cast<int64_t>(canvas[2]),
                            static_cast<int64_t>(canvas[1]), static_cast<int64_t>(canvas[0]),
                            in.channels};
    ctx.check_pixels(out.y, out.x);
    const VolumeMap& map = maps[i] = warping.map(i, size_of_volume(in), canvas);
    const Shape shape = volume_shape(out, layout);
    if (shape.volume() == 0) return shape;
    const VolumeAxes strides = volume_strides(in, layout);
    VolumeWarp warp = {.in = input.data(i),
                       .in_strides = strides,
                       .out_strides = volume_strides(out, layout),
                       .voxels = shape.volume() / in.channels,
                       .channels = in.channels,
                       .depth = Divisor(out.z),
                       .height = Divisor(out.y),
                       .width = Divisor(out.x),
                       .z = axis_for(&map[8], in.z, strides.z, args.linear),
                       .y = axis_for(&map[4], in.y, strides.y, args.linear),
                       .x = axis_for(map.data(), in.x, strides.x, args.linear)};
    args.set_fill(warp, i, in.channels, input.elements(i) == 0);
    samples[i] = warp;
    return shape;
  });
  for (int64_t i = 0; i < ctx.size(); ++i) samples[i].out = output.data(i);

  if (ctx.on_gpu()) {
    warp_volumes_on_stream(samples, args.fills.elements(), args.linear, args.types, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel([&](int64_t i) {
      warp_on_host(samples[i], args.fills.elements().data(), args.linear, args.types);
    });
  }
  add_volume_matrices(
      ctx, [&](int64_t i) { return inverse_of(maps[i], "argument 'return_matrix' is true"); });
}

// From the input to the output, by Rodrigues's formula.
Matrix rotation_about(std::span<const double> axis, SineAndCosine turn) {
  const double length = std::hypot(axis[0], axis[1], axis[2]);
  require(length > 0 && std::isfinite(length), "argument 'axis' is (", join(axis),
          "), expected a vector that has a direction");
  const Vector unit = {axis[0] / length, axis[1] / length, axis[2] / length};
  Matrix matrix;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) matrix[i][j] = unit[i] * unit[j] * (1 - turn.cos);
    matrix[i][i] += turn.cos;
    matrix[i][(i + 1) % 3] -= turn.sin * unit[(i + 2) % 3];
    matrix[i][(i + 2) % 3] += turn.sin * unit[(i + 1) % 3];
  }
  return matrix;
}

// Each side starts as the input's side that lies most nearly along it, and gains or loses the same
// whole number of voxels at both ends. So a small turn keeps the voxels near the centre sharp.
Vector canvas_around(const Vector& input, const Matrix& rotation) {
  constexpr double kSliver = 0.01;  // So little of a voxel is not worth a larger canvas.
  if (std::ranges::count(input, 0) != 0) return input;
  Vector canvas;
  for (int i = 0; i < 3; ++i) {
    double span = -kSliver;
    int along = i;
    for (int j = 0; j < 3; ++j) {
      span += std::abs(rotation[i][j]) * input[j];
      if (std::abs(rotation[i][j]) > std::abs(rotation[i][along]) + 1e-9) along = j;
    }
    canvas[i] = input[along] + 2 * std::ceil((span - input[along]) / 2);
    require_fit(canvas[i] <= kMaxImageExtent, "the rotated volume has a side of ", canvas[i],
                " voxels, expected at most ", kMaxImageExtent);
  }
  return canvas;
}

VolumeMap map_from(const Batch& matrices, int64_t sample) {
  VolumeMap map;
  const Shape& shape = matrices.shape(sample);
  require(shape == Shape{3, 4} || shape == Shape{12}, "the matrix has shape ", shape, ", expected ",
          Shape{3, 4}, " or ", Shape{12}, " for a volume");
  for (int k = 0; k < 12; ++k) map[k] = load_as<double>(matrices.dtype(), matrices.data(sample), k);
  if (!in_range(map)) {
    fail(Status::kInvalidArgument, "the matrix is (", join(map), "), expected finite floats");
  }
  return map;
}

}  // namespace

std::vector<ArgSpec> volume_warping_args() {
  return with_depth(warping_args(), "size", "A volume's depth comes first.");
}

void rotate_volumes(RunContext& ctx) {
  const Numbers angle = ctx.numbers("angle");
  const Numbers axis = ctx.numbers("axis");
  require(static_cast<bool>(axis), "argument 'axis' is required for volumes");
  const bool keep_size = ctx.args().flag("keep_size");
  const auto rotation_of = [&](int64_t i) {
    return rotation_about(axis.list(i), sine_and_cosine(angle.number(i)));
  };
  const auto canvas = [&](int64_t i, const Vector& input) {
    return keep_size ? input : canvas_around(input, rotation_of(i));
  };
  const auto map_of = [&](int64_t i, const Vector& input, const Vector& output) {
    const Matrix rotation = rotation_of(i);
    VolumeMap map;
    for (int row = 0; row < 3; ++row) {
      map[row * 4 + 3] = input[row] / 2;
      for (int column = 0; column < 3; ++column) {
        map[row * 4 + column] = rotation[column][row];
        map[row * 4 + 3] -= rotation[column][row] * output[column] / 2;
      }
    }
    return map;
  };
  warp_volumes(ctx, {canvas, map_of});
}

void warp_volumes_by_matrices(RunContext& ctx) {
  const Numbers matrix = ctx.numbers("matrix");
  const bool inverse_map = ctx.args().flag("inverse_map");
  const auto map_of = [&](int64_t i, const Vector&, const Vector&) {
    VolumeMap map;
    if (matrix) {
      const std::span<const double> entries = matrix.list(i);
      require(entries.size() == map.size(), "argument 'matrix' has ", entries.size(),
              " values, expected 12 for a volume");
      std::ranges::copy(entries, map.begin());
    } else {
      map = map_from(ctx.input(1), i);
    }
    return inverse_map ? map : inverse_of(map, "argument 'inverse_map' is false");
  };
  warp_volumes(ctx, {[](int64_t, const Vector& input) { return input; }, map_of});
}

}  // namespace feedline
