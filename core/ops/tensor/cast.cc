// `cast` and `cast_like`: the same values in another element type.
#include "op/run_context.h"
#include "ops/common/convert.h"

namespace feedline {
namespace {

void run(RunContext& ctx);
void run_like(RunContext& ctx);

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

const Registration kCastLike(
    Schema("cast_like", "Converts to the element type of another batch, as `cast` does.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .input({.name = "like", .doc = "Gives the output its element type.", .shape_only = true})
        .output({.name = "data", .doc = "The first input's shapes and layout, in the new type."})
        .cpu_and_gpu(run_like));

void run_like(RunContext& ctx) {
  convert_into(ctx, ctx.input(), add_output_like(ctx, ctx.input(), ctx.input(1).dtype()));
}

void run(RunContext& ctx) {
  convert_into(ctx, ctx.input(), add_output_like(ctx, ctx.input(), ctx.args().dtype("dtype")));
}

}  // namespace
}  // namespace feedline
