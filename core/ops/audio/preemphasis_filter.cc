#include "ops/audio/preemphasis_filter.h"

#include "op/common_args.h"
#include "ops/audio/clip.h"
#include "ops/audio/vectorized.h"
#include "ops/tensor/cast.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kPreemphasisFilter(
    Schema("preemphasis_filter",
           "Boosts the high frequencies of each channel: y[t] = x[t] - preemph_coeff * x[t - 1].")
        .input(clip_input())
        .output({.name = "audio", .doc = "The same shapes and layout."})
        .arg({.name = "preemph_coeff",
              .type = ArgType::kFloat,
              .doc = "The share of the previous sample that is subtracted.",
              .default_value = 0.97,
              .per_sample = true})
        .arg({.name = "border",
              .type = ArgType::kString,
              .doc = "What x[-1] is: 0 for `zero`, x[0] for `clamp`, x[1] for `reflect`.",
              .default_value = "clamp",
              .choices = {"zero", "clamp", "reflect"}})
        .arg(dtype_arg("The output's type. The values are not scaled; integers round and saturate.",
                       "float32"))
        .check(check_numeric_dtype)
        .cpu_and_gpu(run));

int border_frame(const std::string& border, int64_t frames) {
  if (border == "zero") return -1;
  return border == "reflect" && frames > 1 ? 1 : 0;
}

void run(RunContext& ctx) {
  check_clips(ctx.input());
  const Batch input = float_input(ctx);
  const Batch& output = ctx.add_output({ctx.args().dtype("dtype"), input.rank(), input.layout()},
                                       [&](int64_t i) { return input.shape(i); });
  const bool gives_floats = output.dtype() == DType::kFloat32;
  const Batch floats = gives_floats ? output : scratch_like(ctx, output, DType::kFloat32);
  const Numbers coefficient = ctx.numbers("preemph_coeff");
  std::vector<Preemphasis> jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    const ClipSize size = clip_size(input.shape(i));
    jobs[i] = {.from = input.data<float>(i),
               .to = floats.data<float>(i),
               .count = input.elements(i),
               .channels = size.channels,
               .coefficient = static_cast<float>(coefficient.number(i)),
               .border_frame = border_frame(ctx.args().string("border"), size.frames)};
  });
  if (ctx.on_gpu()) {
    emphasize_on_stream(jobs, ctx.work());
  } else {
    ctx.for_each_sample_in_parallel([&](int64_t i) { emphasize(jobs[i]); });
  }
  if (!gives_floats) cast_into(ctx, floats, output);
}

}  // namespace
}  // namespace feedline
