#include "ops/common/convert.h"

#include "op/run_context.h"

namespace feedline {
namespace {

Batch scratch_like(RunContext& ctx, const Batch& model, DType dtype) {
  const MemoryKind kind = ctx.on_gpu() ? MemoryKind::kDevice : MemoryKind::kPageable;
  Batch scratch = Batch::allocate({dtype, model.rank(), model.layout()}, model.shapes(), kind,
                                  ctx.work().gpu());
  ctx.work().hold(scratch.buffer());
  return scratch;
}

void convert_sample(const Batch& input, const Batch& output, int64_t i) {
  convert_elements(input.data(i), input.dtype(), input.elements(i), output.data(i), output.dtype());
}

// For a batch whose samples are all the same memory, as a large constant's are.
Batch converted_once(RunContext& ctx, const Batch& input, DType dtype) {
  const std::vector<int64_t> zeros(input.size());
  const Batch first = input.select({zeros.data(), 1});
  const Batch output = scratch_like(ctx, first, dtype);
  ctx.on_gpu() ? convert_on_stream(first, output, ctx.work()) : convert_sample(first, output, 0);
  return output.select(zeros);
}

}  // namespace

DType promoted(DType a, DType b) {
  if (a > b) std::swap(a, b);  // Bool, then the unsigned, signed and floating types by size.
  if (a == DType::kFloat16 && b == DType::kBfloat16) return DType::kFloat32;
  const bool mixes_signs = a >= DType::kUint8 && a <= DType::kUint64 && b >= DType::kInt8;
  if (!mixes_signs || is_floating(b) || size_of(b) > size_of(a)) return b;
  return a == DType::kUint8 ? DType::kInt16 : a == DType::kUint16 ? DType::kInt32 : DType::kInt64;
}

const Batch& add_output_like(RunContext& ctx, const Batch& model, DType dtype) {
  return ctx.add_output({dtype, model.rank(), model.layout()},
                        [&](int64_t i) { return model.shape(i); });
}

void convert_elements(const void* in, DType from, int64_t count, void* out, DType to) {
  visit_dtype(from, [&]<class From>(From) {
    visit_dtype(to, [&]<class To>(To) {
      const auto* first = static_cast<const From*>(in);
      std::transform(first, first + count, static_cast<To*>(out),
                     [](From value) { return convert<To>(value); });
    });
  });
}

void convert_into(RunContext& ctx, const Batch& input, const Batch& output) {
  if (ctx.on_gpu()) return convert_on_stream(input, output, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { convert_sample(input, output, i); });
}

Batch converted(RunContext& ctx, const Batch& input, DType dtype) {
  if (input.dtype() == dtype) return input;
  if (input.repeats_one_sample()) return converted_once(ctx, input, dtype);
  Batch output = scratch_like(ctx, input, dtype);
  convert_into(ctx, input, output);
  return output;
}

}  // namespace feedline
