// `shapes`: the extents of each sample, as data.
#include "data/element.h"
#include "op/common_args.h"
#include "op/run_context.h"

namespace feedline::tensor {
namespace {

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const DType dtype = ctx.args().dtype("dtype");
  const Batch& output = ctx.add_output({dtype, 1}, [&](int64_t) { return Shape{input.rank()}; });
  ctx.for_each_sample([&](int64_t i) {
    visit_dtype(dtype, [&]<class T>(T) {
      T* out = output.data<T>(i);
      for (const int64_t extent : input.shape(i)) {
        *out = convert<T>(extent);
        require_fit(convert<int64_t>(*out++) == extent || is_floating(dtype), "the extent ", extent,
                    " does not fit in ", dtype);
      }
    });
  });
}

const Registration kShapes(
    Schema("shapes",
           "The shape of each sample. It is on the CPU by default wherever the data is, and does "
           "not wait for the data.")
        .input({.name = "data", .doc = "Any batch.", .shape_only = true})
        .output({.name = "shapes", .doc = "For each sample, a list of its extents."})
        .arg(dtype_arg("The output's element type.", "int64"))
        .cpu(run));

}  // namespace
}  // namespace feedline::tensor
