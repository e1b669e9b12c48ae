// decoders.audio.
#include "op/encoded_input.h"
#include "ops/audio/conversion.h"
#include "ops/audio/decoding.h"
#include "ops/common/omissions.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

ArgSpec seconds_arg(const char* name, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = 0.0,
          .per_sample = true,
          .min = 0,
          .max = kLatestOffset};
}

const Registration kDecodeAudio(
    Schema("decoders.audio",
           "Decodes WAV, FLAC, Ogg Vorbis, Opus, MP3 and AIFF files to the samples that soundfile "
           "gives, and with the media module AAC, WMA, AMR and the sound of videos to FFmpeg's. "
           "The content decides the format. Files are decoded on the host; on the GPU, the "
           "samples are converted, mixed and resampled after their upload.")
        .input(encoded_input())
        .output({.name = "audio",
                 .doc = "[time, channels] in the layout `tc`, or with `downmix` [time] in the "
                        "layout `t`."})
        .output({.name = "sample_rate", .doc = "The output's rate in Hz: a float32 scalar."})
        .arg({.name = "downmix",
              .type = ArgType::kBool,
              .doc = "Whether to take the mean of the channels.",
              .default_value = false})
        .arg(audio_dtype_arg())
        .arg({.name = "sample_rate",
              .type = ArgType::kFloat,
              .doc = "The rate in Hz to resample to, as `audio_resample` does. 0 keeps the file's.",
              .default_value = 0.0,
              .per_sample = true,
              .min = 0})
        .arg(quality_arg())
        .arg(seconds_arg("offset",
                         "The seconds to pass over, rounded to a frame of the output. A file that "
                         "is no longer is a bad sample."))
        .arg(seconds_arg("duration",
                         "The most seconds to give, rounded likewise. 0 gives all the rest."))
        .cpu_and_gpu(run));

void run(RunContext& ctx) {
  const Batch& files = ctx.input();
  check_encoded(files, "audio");
  const Numbers rates = ctx.numbers("sample_rate");
  const Numbers offsets = ctx.numbers("offset");
  const Numbers durations = ctx.numbers("duration");
  const ClipDecoder decoder(ctx.args());
  const std::vector<DecodedClip> clips = decode_clips(
      ctx, decoder, [&](int64_t i) { return FileBytes(files.data<uint8_t>(i), files.bytes(i)); },
      [&](int64_t i) {
        return ClipRequest{rates.number(i), offsets.number(i), durations.number(i)};
      });
  std::vector<Omission> omissions;
  omissions.reserve(clips.size());
  for (const DecodedClip& clip : clips) omissions.push_back(clip.audio.omission);
  warn_of_omissions(ctx, omissions);
  decoder.add_audio(ctx, clips, files);
  add_rates(ctx, clips);
}

}  // namespace
}  // namespace feedline
