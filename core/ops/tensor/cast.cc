#include "ops/tensor/cast.h"

#include "data/element.h"
#include "op/run_context.h"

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

template <class From, class To>
void convert_all(const From* from, int64_t count, To* to) {
  for (int64_t k = 0; k < count; ++k) to[k] = convert<To>(from[k]);
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const SampleType type = {ctx.args().dtype("dtype"), input.rank(), input.layout()};
  cast_into(ctx, input, ctx.add_output(type, [&](int64_t i) { return input.shape(i); }));
}

}  // namespace

DType promoted(DType a, DType b) {
  if (a > b) std::swap(a, b);  // Bool, then the unsigned, signed and floating types by size.
  if (a == DType::kFloat16 && b == DType::kBfloat16) return DType::kFloat32;
  const bool mixes_signs = a >= DType::kUint8 && a <= DType::kUint64 && b >= DType::kInt8;
  if (!mixes_signs || is_floating(b) || size_of(b) > size_of(a)) return b;
  return a == DType::kUint8 ? DType::kInt16 : a == DType::kUint16 ? DType::kInt32 : DType::kInt64;
}

Batch scratch_like(RunContext& ctx, const Batch& model, DType dtype) {
  const MemoryKind kind = ctx.on_gpu() ? MemoryKind::kDevice : MemoryKind::kPageable;
  Batch scratch = Batch::allocate({dtype, model.rank(), model.layout()}, model.shapes(), kind,
                                  ctx.work().gpu());
  ctx.work().hold(scratch.buffer());
  return scratch;
}

void cast_into(RunContext& ctx, const Batch& input, const Batch& output) {
  if (ctx.on_gpu()) return cast_on_stream(input, output, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    visit_dtype(input.dtype(), [&]<class From>(From) {
      visit_dtype(output.dtype(), [&]<class To>(To) {
        convert_all(input.data<From>(i), input.elements(i), output.data<To>(i));
      });
    });
  });
}

Batch converted(RunContext& ctx, const Batch& input, DType dtype) {
  if (input.dtype() == dtype) return input;
  Batch output = scratch_like(ctx, input, dtype);
  cast_into(ctx, input, output);
  return output;
}

}  // namespace feedline
