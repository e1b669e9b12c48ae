#include "ops/image/matrix.h"

#include <algorithm>

namespace feedline {

ArgSpec return_matrix_arg() {
  return {.name = "return_matrix",
          .type = ArgType::kBool,
          .doc = "Adds the output `matrix`, with which boxes and points can follow the image.",
          .default_value = false};
}

OutputSpec matrix_output(const char* source) {
  return {.name = "matrix",
          .doc = cat("The 2 x 3 matrix, as float32, that takes (x, y, 1) in ", source,
                     " to (x, y) in the output. An image spans 0 to its width and height."),
          .only_if = "return_matrix",
          .on_host = true};
}

void add_matrices(RunContext& ctx, const std::function<AffineMap(int64_t)>& map_of) {
  if (!ctx.args().has("return_matrix") || !ctx.args().flag("return_matrix")) return;
  const Batch& matrices =
      ctx.add_host_output({DType::kFloat32, 2}, [](int64_t) { return Shape{2, 3}; });
  ctx.for_each_sample([&](int64_t i) {
    // Adding zero turns -0 into 0.
    std::ranges::transform(map_of(i), matrices.data<float>(i),
                           [](double entry) { return static_cast<float>(entry + 0.0); });
  });
}

}  // namespace feedline
