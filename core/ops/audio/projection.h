// Multiplies one axis of each sample by a matrix, as mel filters and cosine transforms do.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/host_device.h"
#include "op/run_context.h"

namespace feedline {

// The part of a matrix's row that is not zero.
struct Band {
  int first_column;
  int count;
  int64_t first_weight;
};

// The rows of one or more matrices.
struct MatrixRows {
  std::vector<Band> bands;
  std::vector<float> weights;

  void add(int first_column, std::span<const double> row);
};

// From [outer, columns, inner] to [outer, rows, inner].
struct Projection {
  const float* from = nullptr;
  float* to = nullptr;
  int64_t outer = 0;
  int64_t columns = 0;
  int64_t rows = 0;
  int64_t inner = 0;
  const Band* bands = nullptr;
  const float* weights = nullptr;

  FDL_HOST_DEVICE int64_t outputs() const { return outer * rows * inner; }

  FDL_HOST_DEVICE const float* inputs_of(int64_t plane, const Band& band) const {
    return from + (plane * columns + band.first_column) * inner;
  }

  FDL_HOST_DEVICE float at(int64_t plane, const Band& band, int64_t index) const {
    const float* inputs = inputs_of(plane, band) + index;
    float sum = 0;
    for (int k = 0; k < band.count; ++k) sum += weights[band.first_weight + k] * inputs[k * inner];
    return sum;
  }
};

// Adds the output. `add_matrix` adds the rows for an axis of that extent, or throws if there can
// be none; it is called once for each extent in the batch.
void project(RunContext& ctx, int axis, const std::function<void(int, MatrixRows&)>& add_matrix);

void project_on_stream(const std::vector<Projection>& jobs, Work& work);

}  // namespace feedline
