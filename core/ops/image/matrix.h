// The output `matrix`, with which a geometric operator says where it has moved the pixels.
#pragma once

#include <array>
#include <functional>

#include "op/run_context.h"

namespace feedline {

// The rows that give x and y from (x, y, 1), where (0, 0) is the corner of the first pixel.
using AffineMap = std::array<double, 6>;

// What happens along one axis of a map that neither turns nor shears.
struct AxisMove {
  double scale = 1;
  double offset = 0;

  AxisMove then(const AxisMove& next) const {
    return {scale * next.scale, offset * next.scale + next.offset};
  }
};

inline AffineMap map_along_axes(const AxisMove& y, const AxisMove& x) {
  return {x.scale, 0, x.offset, 0, y.scale, y.offset};
}

// The flag `return_matrix`, and its output, which is the schema's last.
ArgSpec return_matrix_arg();
OutputSpec matrix_output(const char* source = "the input");

// Adds that output if the flag is set. `map_of` leads from a sample's input to its output, and is
// called as by `for_each_sample`.
void add_matrices(RunContext& ctx, const std::function<AffineMap(int64_t)>& map_of);

}  // namespace feedline
