#include "ops/tensor/cast.h"

#include "data/element.h"
#include "op/run_context.h"

namespace feedline {
namespace {

void run_cpu(RunContext& ctx);
void run_gpu(RunContext& ctx);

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
        .cpu(run_cpu)
        .gpu(run_gpu));

const Batch& add_output(RunContext& ctx) {
  const Batch& input = ctx.input();
  return ctx.add_output({ctx.args().dtype("dtype"), input.rank(), input.layout()},
                        [&](int64_t i) { return input.shape(i); });
}

template <class From, class To>
void convert_all(const From* from, int64_t count, To* to) {
  for (int64_t k = 0; k < count; ++k) to[k] = convert<To>(from[k]);
}

void run_cpu(RunContext& ctx) {
  const Batch& input = ctx.input();
  const Batch& output = add_output(ctx);
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    visit_dtype(input.dtype(), [&]<class From>(From) {
      visit_dtype(output.dtype(), [&]<class To>(To) {
        convert_all(input.data<From>(i), input.elements(i), output.data<To>(i));
      });
    });
  });
}

void run_gpu(RunContext& ctx) { cast_on_stream(ctx.input(), add_output(ctx), ctx.work()); }

}  // namespace
}  // namespace feedline
