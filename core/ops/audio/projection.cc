#include "ops/audio/projection.h"

#include <map>

#include "ops/audio/clip.h"
#include "ops/audio/fft.h"
#include "ops/audio/vectorized.h"

namespace feedline {

void MatrixRows::add(int first_column, std::span<const double> row) {
  bands.push_back({first_column, static_cast<int>(row.size()), std::ssize(weights)});
  weights.insert(weights.end(), row.begin(), row.end());
}

void project(RunContext& ctx, int axis, const std::function<void(int, MatrixRows&)>& add_matrix) {
  struct Matrix {
    int64_t first_row;
    int64_t rows;
  };
  const Batch input = float_input(ctx);
  MatrixRows rows;
  std::map<int64_t, Matrix> matrices;
  const Batch& output = ctx.add_output(input.type(), [&](int64_t i) {
    Shape shape = input.shape(i);
    const int64_t columns = shape[axis];
    require_fit(columns <= kLargestFft, "axis ", axis, " has ", columns,
                " values, expected at most ", kLargestFft);
    if (!matrices.contains(columns)) {
      const int64_t first_row = std::ssize(rows.bands);
      add_matrix(static_cast<int>(columns), rows);
      matrices[columns] = {first_row, std::ssize(rows.bands) - first_row};
    }
    shape[axis] = matrices[columns].rows;
    return shape;
  });

  const Band* bands = ctx.readable(rows.bands);
  const float* weights = ctx.readable(rows.weights);
  std::vector<Projection> jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    if (output.elements(i) == 0) return;
    const Shape& shape = input.shape(i);
    const Matrix& matrix = matrices[shape[axis]];
    jobs[i] = {.from = input.data<float>(i),
               .to = output.data<float>(i),
               .outer = shape.volume(0, axis),
               .columns = shape[axis],
               .rows = matrix.rows,
               .inner = shape.volume(axis + 1, shape.rank()),
               .bands = bands + matrix.first_row,
               .weights = weights};
  });
  if (ctx.on_gpu()) return project_on_stream(jobs, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { project_on_host(jobs[i]); });
}

}  // namespace feedline
