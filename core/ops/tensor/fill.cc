// `zeros`, `ones`, `full`, and their forms that take the shape of another batch.
#include "op/common_args.h"
#include "ops/common/broadcast.h"
#include "ops/common/convert.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

// `block_of` is called as by `for_each_sample`.
void write_output(RunContext& ctx, const Batch& output,
                  const std::function<Block(int64_t)>& block_of) {
  std::vector<Block> blocks(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    blocks[i] = block_of(i);
    blocks[i].out = output.data(i);
  });
  write_blocks(ctx, output, blocks);
}

void fill_with_number(RunContext& ctx, const Batch& output, int number) {
  write_output(ctx, output, [&](int64_t i) {
    Block block(nullptr, {output.elements(i)});
    block.axes[0].last = 0;  // It is all padding.
    block.fill.bits = bits_as(output.dtype(), number);
    return block;
  });
}

void fill_by_broadcasting(RunContext& ctx, const Batch& output, const Batch& values) {
  write_output(ctx, output, [&](int64_t i) {
    const Shape& small = values.shape(i);
    const Shape& large = output.shape(i);
    require_fit(broadcast_shape(small, large) == large, "the fill value has shape ", small,
                ", which does not broadcast to ", large);
    const Shape strides = dense_strides(small, 1);
    Block block(values.data(i), large);
    for (int axis = 0; axis < large.rank(); ++axis) {
      const int own = axis - (large.rank() - small.rank());
      block.axes[axis].stride = own >= 0 && small[own] != 1 ? strides[own] : 0;
    }
    return block;
  });
}

// By the arguments `shape` and `layout`. Without a shape it has the model's, or is a scalar.
const Batch& add_shaped_output(RunContext& ctx, DType dtype, const Batch* model = nullptr) {
  const Numbers extents = ctx.numbers("shape");
  const bool follows_model = !extents && model != nullptr;
  SampleType type = {dtype, follows_model ? model->rank() : 0, text_of(ctx.args(), "layout")};
  if (extents) type.rank = common_count(ctx, "shape").value_or(type.layout.size());
  validate(type);
  return ctx.add_output(type, [&](int64_t i) {
    if (follows_model) return model->shape(i);
    return extents ? shape_from(extents.list(i)) : Shape();
  });
}

std::vector<ArgSpec> shape_args(const char* doc) {
  return {integers_arg("shape", doc, 0, kLargestIndex, /*per_sample=*/true),
          text_arg("layout", "A letter for each axis.")};
}

InputSpec model_input() {
  return {.name = "data_like",
          .doc = "Gives the output its shapes, type and layout.",
          .shape_only = true};
}

InputSpec fill_value_input() {
  return {.name = "fill_value", .doc = "A scalar, or a tensor that broadcasts to the shape."};
}

OutputSpec filled_output() { return {.name = "data", .doc = "The filled samples."}; }

Schema filled(const char* name, int number) {
  return Schema(name, cat("A batch of ", name, "."))
      .output(filled_output())
      .args(shape_args("The shape of each sample, by default a scalar."))
      .arg(dtype_arg("The output's element type.", "int32"))
      .cpu_and_gpu([number](RunContext& ctx) {
        fill_with_number(ctx, add_shaped_output(ctx, ctx.args().dtype("dtype")), number);
      });
}

Schema filled_like(const char* name, int number) {
  return Schema(cat(name, "_like"), cat("A batch of ", name, " in the shapes of another."))
      .input(model_input())
      .output(filled_output())
      .arg(dtype_arg("The output's element type, by default the input's."))
      .cpu_and_gpu([number](RunContext& ctx) {
        const DType dtype = ctx.args().dtype_or(ctx.input().dtype());
        fill_with_number(ctx, add_output_like(ctx, ctx.input(), dtype), number);
      });
}

void run_full(RunContext& ctx) {
  const Batch& values = ctx.input();
  fill_by_broadcasting(ctx, add_shaped_output(ctx, values.dtype(), &values), values);
}

void run_full_like(RunContext& ctx) {
  const Batch& model = ctx.input();
  fill_by_broadcasting(ctx, add_output_like(ctx, model, model.dtype()),
                       converted(ctx, ctx.input(1), model.dtype()));
}

const Registration kZeros(filled("zeros", 0));
const Registration kOnes(filled("ones", 1));
const Registration kZerosLike(filled_like("zeros", 0));
const Registration kOnesLike(filled_like("ones", 1));

const Registration kFull(
    Schema("full", "Repeats each sample's value over a shape, in the value's type.")
        .input(fill_value_input())
        .output(filled_output())
        .args(shape_args("The shape of each sample, by default the fill value's."))
        .cpu_and_gpu(run_full));

const Registration kFullLike(
    Schema("full_like",
           "Repeats each sample's value over the shape of another batch's sample. The value is "
           "converted as by `cast`.")
        .input(model_input())
        .input(fill_value_input())
        .output(filled_output())
        .follows_any_input()
        .cpu_and_gpu(run_full_like));

}  // namespace
}  // namespace feedline::tensor
