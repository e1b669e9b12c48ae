#include "codec/audio.h"
#include "op/common_args.h"
#include "ops/audio/clip.h"
#include "ops/audio/conversion.h"

namespace feedline {
namespace {

void check_args(const GivenArgs& args);
void run(RunContext& ctx);

ArgSpec rate_arg(const char* name, const char* doc) {
  return {.name = name, .type = ArgType::kFloat, .doc = doc, .per_sample = true, .min = 0};
}

const Registration kAudioResample(
    Schema("audio_resample",
           "Changes the sample rate, through a filter that removes what the lower of the two rates "
           "cannot hold. The length is rounded up. Give `in_rate` and `out_rate`, or `scale`, or "
           "`out_length`.")
        .input(clip_input())
        .output({.name = "audio", .doc = "The same channels at the new rate."})
        .arg(rate_arg("in_rate", "The input's rate, in any unit."))
        .arg(rate_arg("out_rate", "The output's rate, in the unit of `in_rate`."))
        .arg(rate_arg("scale", "The output's rate over the input's."))
        .arg({.name = "out_length",
              .type = ArgType::kInt,
              .doc = "The output's length in frames.",
              .per_sample = true,
              .min = 0,
              .max = kMostAudioSamples})
        .arg(quality_arg())
        .arg(dtype_arg("The output's type, by default the input's. Full scale is 1 for floats, and "
                       "the whole range for integers."))
        .check(check_args)
        .cpu_and_gpu(run));

void check_args(const GivenArgs& args) {
  require(args.has("in_rate") == args.has("out_rate"),
          "the arguments 'in_rate' and 'out_rate' need each other");
  require(args.has("in_rate") + args.has("scale") + args.has("out_length") == 1,
          "give exactly one of the arguments 'out_rate' with 'in_rate', 'scale' and 'out_length'");
  check_numeric_dtype(args);
}

// The ratio and the output's length of each clip, from whichever arguments were given.
class Rates {
 public:
  explicit Rates(const RunContext& ctx)
      : in_(ctx.numbers("in_rate")),
        out_(ctx.numbers("out_rate")),
        scale_(ctx.numbers("scale")),
        length_(ctx.numbers("out_length")) {}

  void plan(int64_t i, Conversion& job) const {
    if (length_) {
      job.out_frames = length_.integer(i);
      if (job.out_frames == 0) return;
      require_fit(job.frames > 0, "argument 'out_length' is ", job.out_frames,
                  ", but the clip is empty");
      job.filter.ratio = ratio_of(length_.number(i), static_cast<double>(job.frames));
    } else {
      job.filter.ratio =
          scale_ ? ratio_of(scale_.number(i), 1) : ratio_of(out_.number(i), in_.number(i));
      job.out_frames = job.filter.ratio.length_from(job.frames);
    }
    check_clip_size(job.out_frames, job.channels);
  }

 private:
  Numbers in_, out_, scale_, length_;
};

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  check_clips(input);
  const DType dtype = ctx.args().dtype_or(input.dtype());
  const Rates rates(ctx);
  std::vector<Conversion> jobs(ctx.size());
  const Batch& output = ctx.add_output({dtype, input.rank(), input.layout()}, [&](int64_t i) {
    Shape shape = input.shape(i);
    const ClipSize size = clip_size(shape);
    jobs[i] = {.from = input.data(i),
               .source = audio_coding(input.dtype()),
               .frames = size.frames,
               .channels = size.channels,
               .target = audio_coding(dtype)};
    rates.plan(i, jobs[i]);
    shape[0] = jobs[i].out_frames;
    return shape;
  });
  ctx.for_each_sample([&](int64_t i) { jobs[i].to = output.data(i); });
  convert_clips(ctx, std::move(jobs), ctx.args().floats("quality")[0]);
}

}  // namespace
}  // namespace feedline
