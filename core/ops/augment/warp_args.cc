#include "ops/augment/warp_args.h"

#include <limits>

#include "ops/common/mistakes.h"

namespace feedline {

ArgSpec matrix_arg(const char* doc, size_t min_count, size_t max_count) {
  return {.name = "matrix",
          .type = ArgType::kFloat,
          .doc = doc,
          .per_sample = true,
          .min_count = min_count,
          .max_count = max_count,
          .min = std::numeric_limits<float>::lowest(),
          .max = std::numeric_limits<float>::max()};
}

ArgSpec inverse_map_arg() {
  return {.name = "inverse_map",
          .type = ArgType::kBool,
          .doc =
              "If false, the matrix maps the input to the output instead, and must have an "
              "inverse.",
          .default_value = true};
}

void require_one_source_of_matrices(const GivenArgs& given) {
  require(given.has("matrix") != (given.num_inputs == 2),
          "expected either the argument 'matrix' or a second input that holds the matrices");
}

WarpArgs::WarpArgs(RunContext& ctx)
    : types(types_of(ctx)),
      linear(ctx.args().string("interp_type") == "linear"),
      size(ctx.numbers("size")),
      fill_value(ctx.numbers("fill_value")),
      fills(types.to) {
  warn_if_lost_in(ctx, "fill_value", types.to);
}

}  // namespace feedline
