// `transpose`: reorders the axes.
#include "ops/common/axes.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void run(RunContext& ctx);

const Registration kTranspose(
    Schema("transpose", "Reorders the axes of each sample.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .output({.name = "data", .doc = "The elements in their new order."})
        .arg(axes_arg("perm", "The input axis that each output axis is; by default the reverse."))
        .arg({.name = "transpose_layout",
              .type = ArgType::kBool,
              .doc = "Reorder the layout's letters too.",
              .default_value = true})
        .arg(text_arg("output_layout", "The output's layout, whatever the input's is."))
        .cpu_and_gpu(run));

Shape permutation(const RunContext& ctx) {
  const int rank = ctx.input().rank();
  const Numbers given = ctx.numbers("perm");
  Shape axes = given ? axes_at(given.list(0), rank, "perm") : Shape();
  require(axes.rank() == 0 || axes.rank() == rank, "argument 'perm' has ", axes.rank(),
          " values, but the samples have ", rank, " axes");
  while (axes.rank() < rank) axes.push_back(rank - 1 - axes.rank());
  return axes;
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const Shape axes = permutation(ctx);
  SampleType type = input.type();
  if (const std::string layout = text_of(ctx.args(), "output_layout"); !layout.empty()) {
    type.layout = layout;
  } else if (ctx.args().flag("transpose_layout")) {
    for (int k = 0; k < std::ssize(type.layout); ++k) type.layout[k] = input.layout()[axes[k]];
  }
  add_rearranged(ctx, input, type, [&](int64_t i) {
    const Block whole(input, i);
    Block block = whole;
    for (int k = 0; k < type.rank; ++k) block.axes[k] = whole.axes[axes[k]];
    return block;
  });
}

}  // namespace
}  // namespace feedline::tensor
