// `cast`: the same values in another element type.
#include "op/run_context.h"
#include "ops/common/convert.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kCast(
    Schema("cast",
           "Converts to another element type. Integers are rounded to the nearest, ties to even, "
           "and saturate; NaN becomes 0. A bool is whether the value is not zero.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .output({.name = "data", .doc = "The same shapes and layout, in the new type."})
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "The output's element type.",
              .required = true})
        .cpu_and_gpu(run));

void run(RunContext& ctx) {
  convert_into(ctx, ctx.input(), add_output_like(ctx, ctx.input(), ctx.args().dtype("dtype")));
}

}  // namespace
}  // namespace feedline
