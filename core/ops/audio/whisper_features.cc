#include "ops/audio/whisper_features.h"

#include "ops/audio/clip.h"
#include "ops/audio/conversion.h"
#include "ops/audio/mel_filters.h"
#include "ops/audio/mel_spectra.h"
#include "ops/common/omissions.h"

namespace feedline {
namespace {

constexpr int kRate = 16000;
constexpr int kWindow = 400;
constexpr int kStep = 160;
constexpr double kUsualQuality = 50;

void run(RunContext& ctx);

const Registration kWhisperFeatures(
    Schema("whisper_features",
           "Gives the log-mel features that Whisper takes, as transformers' "
           "WhisperFeatureExtractor does. Channels are mixed, and integers are scaled from their "
           "whole range.")
        .input(clip_input())
        .output({.name = "features",
                 .doc = "float32 in the layout `ft`, with 100 windows for each second: [80, 3000] "
                        "by default."})
        .output({.name = "length",
                 .doc = "The windows that are not padding, as the attention mask counts them: an "
                        "int32 scalar.",
                 .only_if = "return_length",
                 .on_host = true})
        .arg({.name = "n_mels",
              .type = ArgType::kInt,
              .doc = "The number of filters: 128 for large-v3 and turbo, and 80 for the others.",
              .default_value = 80,
              .min = 1,
              .max = 128})
        .arg({.name = "sample_rate",
              .type = ArgType::kFloat,
              .doc = "The clips' rate in Hz. Another than 16,000 is resampled to that, as by "
                     "`audio_resample`.",
              .default_value = 16000.0,
              .per_sample = true,
              .min = 100,
              .max = 1e7})
        .arg({.name = "chunk_length",
              .type = ArgType::kInt,
              .doc = "The seconds to which each clip is padded with silence, or cut. 0 leaves "
                     "each its own length.",
              .default_value = 30,
              .min = 0,
              .max = 3600})
        .arg({.name = "return_length",
              .type = ArgType::kBool,
              .doc = "Whether to give `length`.",
              .default_value = false})
        .cpu_and_gpu(run));

// Each clip as one channel of floats at Whisper's rate. Those that are so already stay in place.
std::vector<SpectrogramJob> mono_clips(RunContext& ctx) {
  const Batch& input = ctx.input();
  check_clips(input);
  const Numbers rates = ctx.numbers("sample_rate");
  std::vector<Conversion> conversions(ctx.size());
  std::vector<SpectrogramJob> clips(ctx.size());
  const std::vector<float*> converted = scratch_for_each(ctx, [&](int64_t i) {
    const ClipSize size = clip_size(input.shape(i));
    const Ratio ratio = ratio_of(kRate, rates.number(i));
    check_clip_size(ratio.length_from(size.frames), 1);
    clips[i] = {.from = input.data<float>(i), .frames = ratio.length_from(size.frames)};
    if (input.dtype() == DType::kFloat32 && size.channels == 1 && ratio == Ratio()) {
      return int64_t{0};
    }
    conversions[i] = {.from = input.data(i),
                      .source = audio_coding(input.dtype()),
                      .frames = size.frames,
                      .channels = size.channels,
                      .downmix = true,
                      .out_frames = clips[i].frames,
                      .filter = {ratio}};
    return clips[i].frames;
  });
  bool any = false;
  ctx.for_each_sample([&](int64_t i) {
    if (conversions[i].out_frames == 0) return;
    conversions[i].to = reinterpret_cast<std::byte*>(converted[i]);
    clips[i].from = converted[i];
    any = true;
  });
  if (any) convert_clips(ctx, std::move(conversions), kUsualQuality);
  return clips;
}

// Cuts or pads the clip, and counts the windows that reach any of its sound.
void fit_to_chunk(const RunContext& ctx, int64_t sample, SpectrogramJob& clip) {
  const int64_t seconds = ctx.args().integer("chunk_length");
  const int64_t chunk = seconds == 0 ? clip.frames : seconds * kRate;
  if (clip.frames > chunk) {
    ctx.warn("cut",
             cat(name_of_file(ctx, sample), " lasts ", static_cast<double>(clip.frames) / kRate,
                 " s if its rate is as ", "'sample_rate' says, and is cut to the ", seconds,
                 " s of 'chunk_length'. Further such clips are not reported"));
  }
  clip.frames = std::min(clip.frames, chunk);
  clip.silence = chunk - clip.frames;
  clip.windows = std::min(div_up(clip.frames + kWindow / 2, kStep), chunk / kStep);
}

void run(RunContext& ctx) {
  std::vector<SpectrogramJob> clips = mono_clips(ctx);
  const int64_t count = ctx.args().integer("n_mels");
  const Batch& output = ctx.add_output({DType::kFloat32, 2, "ft"}, [&](int64_t i) {
    fit_to_chunk(ctx, i, clips[i]);
    return Shape{count, (clips[i].frames + clips[i].silence) / kStep};
  });
  const std::vector<float*> sums =
      scratch_for_each(ctx, [&](int64_t i) { return count * clips[i].windows; });
  std::vector<WhisperLevels> levels(ctx.size());
  for (int64_t i = 0; i < ctx.size(); ++i) {
    clips[i].to = sums[i];
    if (ctx.failed(i)) {
      clips[i] = {};
    } else {
      levels[i] = {sums[i], output.data<float>(i), count, clips[i].windows, output.shape(i)[1]};
    }
  }
  if (ctx.args().flag("return_length")) {
    const Batch& lengths = ctx.add_host_output({DType::kInt32, 0}, [](int64_t) { return Shape(); });
    ctx.for_each_sample([&](int64_t i) {
      const int64_t length = std::min(div_up(clips[i].frames, kStep), levels[i].length);
      *lengths.data<int32_t>(i) = static_cast<int32_t>(length);
    });
  }

  MatrixRows filters;
  add_mel_filters(
      {.count = static_cast<int>(count), .sample_rate = kRate, .freq_high = kRate / 2.0}, kWindow,
      filters);
  const MelTransform transform(ctx, {.step = kStep, .first_start = -kWindow / 2, .reflect = true},
                               kWindow, hann_window(kWindow), std::move(filters));
  if (ctx.on_gpu()) {
    transform.on_stream(std::move(clips), ctx.work());
    return whisper_levels_on_stream(levels, ctx.work());
  }
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    transform.on_host(clips[i]);
    whisper_levels_on_host(levels[i]);
  });
}

}  // namespace
}  // namespace feedline
