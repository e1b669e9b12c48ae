// `preemphasis_filter`: each sample of a clip less a share of the one before.
#include "op/common_args.h"
#include "ops/audio/clip.h"
#include "ops/common/elements.cuh"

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

struct Preemphasis {
  const float* clip;
  int64_t channels;
  float coefficient;
  int border_frame;  // The one that stands before the first, or -1 for silence.

  FDL_HOST_DEVICE float operator()(int64_t index) const {
    if (index >= channels) return clip[index] - coefficient * clip[index - channels];
    if (border_frame < 0) return clip[index];
    return clip[index] - coefficient * clip[border_frame * channels + index];
  }
};

int border_frame(const std::string& border, int64_t frames) {
  if (border == "zero") return -1;
  return border == "reflect" && frames > 1 ? 1 : 0;
}

void run(RunContext& ctx) {
  check_clips(ctx.input());
  const Batch input = float_input(ctx);
  const Numbers coefficient = ctx.numbers("preemph_coeff");
  const std::string& border = ctx.args().string("border");
  const Batch& output = add_output_like(ctx, input, ctx.args().dtype("dtype"));
  generate_elements(ctx, output, [&](int64_t i) {
    const ClipSize size = clip_size(input.shape(i));
    return Preemphasis{input.data<float>(i), size.channels,
                       static_cast<float>(coefficient.number(i)),
                       border_frame(border, size.frames)};
  });
}

}  // namespace
}  // namespace feedline
