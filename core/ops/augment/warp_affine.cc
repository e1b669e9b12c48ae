// `warp_affine`: its schema, and the matrices of images.
#include "data/element.h"
#include "ops/augment/warp_args.h"
#include "ops/augment/warping.h"
#include "ops/volume/volume.h"
#include "ops/volume/warping.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

void check_args(const GivenArgs& args) {
  require_one_source_of_matrices(args);
  const size_t count = args.values.has("matrix") ? args.values.floats("matrix").size() : 6;
  require(count == 6 || count == 12, "argument 'matrix' has ", count,
          " values, expected 6, or 12 for volumes");
}

const Registration kWarpAffine(
    Schema("warp_affine", "Shifts, scales, shears or rotates images or volumes by a matrix.")
        .input(image_or_volume_input())
        .input({.name = "mtx",
                .doc = "A matrix for each sample, in place of the argument `matrix`.",
                .optional = true,
                .on_host = true})
        .output({.name = "images",
                 .doc = "The warped images, in the input's layout and by default of its size."})
        .arg(matrix_arg(
            "The 2 x 3 matrix (a, b, c, d, e, f), by rows. The output at (x, y) is the "
            "input at (ax + by + c, dx + ey + f), where (0, 0) is the corner of the first "
            "pixel. For a volume it is 3 x 4, and maps (x, y, z) likewise.",
            6, 12))
        .arg(inverse_map_arg())
        .args(volume_warping_args())
        .output(volume_matrix_output())
        .arg(return_matrix_arg())
        .check(check_args)
        .cpu_and_gpu(run));

AffineMap map_from(const Batch& matrices, int64_t sample) {
  AffineMap map;
  const Shape& shape = matrices.shape(sample);
  require(shape == Shape{2, 3} || shape == Shape{6}, "the matrix has shape ", shape, ", expected ",
          Shape{2, 3}, " or ", Shape{6});
  for (int k = 0; k < 6; ++k) map[k] = load_as<double>(matrices.dtype(), matrices.data(sample), k);
  if (!in_range(map)) {
    fail(Status::kInvalidArgument, "the matrix is (", join(map), "), expected finite floats");
  }
  return map;
}

void run(RunContext& ctx) {
  if (has_depth(ctx.input())) return warp_volumes_by_matrices(ctx);
  refuse_values_for_depth(ctx, "size");
  refuse_values_for_depth(ctx, "matrix", 6);
  const Numbers matrix = ctx.numbers("matrix");
  const bool inverse_map = ctx.args().flag("inverse_map");
  const auto map_of = [&](int64_t i, Canvas, Canvas) {
    AffineMap map;
    if (matrix) {
      std::ranges::copy(matrix.list(i), map.begin());
    } else {
      map = map_from(ctx.input(1), i);
    }
    return inverse_map ? map : inverse_of(map, "argument 'inverse_map' is false");
  };
  warp_images(ctx, {[](int64_t, Canvas input) { return input; }, map_of});
}

}  // namespace
}  // namespace feedline
