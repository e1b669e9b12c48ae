// `add_noise`: mixes a recording into each clip, at a given signal-to-noise ratio.
#include "ops/audio/averages.h"
#include "ops/audio/clip.h"
#include "ops/common/elements.cuh"

namespace feedline {
namespace {

struct Mixture {
  const float* clip = nullptr;
  const float* noise = nullptr;  // From the first frame that is used. Null if there is none.
  Divisor channels;
  Divisor noise_frames;
  int noise_channels = 1;
  float gain = 0;
  const float* levels = nullptr;  // For each channel, that of the clip and that of the noise.

  FDL_HOST_DEVICE int64_t noise_channel(int64_t channel) const {
    return noise_channels == 1 ? 0 : channel;
  }

  FDL_HOST_DEVICE float operator()(int64_t index) const {
    if (noise == nullptr) return clip[index];
    const int64_t frame = channels.quotient(index);
    const int64_t channel = index - frame * channels.value();
    const float noise_level = levels[2 * channel + 1];
    if (noise_level == 0) return clip[index];
    const float added =
        noise[noise_frames.remainder(frame) * noise_channels + noise_channel(channel)];
    return clip[index] + added / noise_level * (levels[2 * channel] * gain);
  }
};

// All but the levels.
Mixture mixture_of(RunContext& ctx, const Batch& clips, const Batch& noises, int64_t i, double snr,
                   std::optional<double> position) {
  const ClipSize clip = clip_size(clips.shape(i));
  const ClipSize noise = clip_size(noises.shape(i));
  require_fit(noise.channels == 1 || noise.channels == clip.channels, "the noise has ",
              noise.channels, " channels, expected 1 or the clip's ", clip.channels,
              "; decode it with downmix");
  if (noise.frames == 0) {
    if (clip.frames > 0) ctx.warn("empty", "a noise is empty, so its clip stays as it is");
    return {.clip = clips.data<float>(i)};
  }
  const int64_t spare = std::max<int64_t>(noise.frames - clip.frames, 0);
  const int64_t start = position ? std::llround(*position * static_cast<double>(spare))
                                 : ctx.random(i).below(spare + 1);
  return {.clip = clips.data<float>(i),
          .noise = noises.data<float>(i) + start * noise.channels,
          .channels = Divisor(clip.channels),
          .noise_frames = Divisor(noise.frames),
          .noise_channels = noise.channels,
          .gain = static_cast<float>(std::pow(10, -snr / 20))};
}

void add_levels(const Mixture& mixture, int64_t sample, int64_t frames,
                std::vector<Average>& levels) {
  const int64_t channels = mixture.channels.value();
  for (int64_t channel = 0; channel < channels && mixture.noise != nullptr; ++channel) {
    levels.push_back({.sample = sample,
                      .from = mixture.clip + channel,
                      .count = frames,
                      .run = Divisor(std::max<int64_t>(frames, 1)),
                      .step = channels,
                      .root_of_squares = true});
    levels.push_back({.sample = sample,
                      .from = mixture.noise + mixture.noise_channel(channel),
                      .count = frames,
                      .run = mixture.noise_frames,
                      .step = mixture.noise_channels,
                      .root_of_squares = true});
  }
}

void run(RunContext& ctx) {
  check_clips(ctx.input());
  try {
    check_clips(ctx.input(1));
  } catch (const Error& error) {
    throw error.within("'noise'");
  }
  const Batch clips = float_input(ctx);
  const Batch noises = converted(ctx, ctx.input(1), DType::kFloat32);
  const Numbers snr = ctx.numbers("snr");
  const Numbers position = ctx.numbers("noise_pos");
  std::vector<Mixture> mixtures(ctx.size());
  std::vector<size_t> first_level(ctx.size());
  std::vector<Average> levels;
  const Batch& output = ctx.add_output(clips.type(), [&](int64_t i) {
    mixtures[i] = mixture_of(ctx, clips, noises, i, snr.number(i),
                             position ? std::optional(position.number(i)) : std::nullopt);
    first_level[i] = levels.size();
    add_levels(mixtures[i], i, clips.shape(i)[0], levels);
    return clips.shape(i);
  });
  const float* results = compute_averages(ctx, levels);
  generate_elements(ctx, output, [&](int64_t i) {
    mixtures[i].levels = results + first_level[i];
    return mixtures[i];
  });
}

const Registration kAddNoise(
    Schema("add_noise",
           "Adds a recording to each clip, scaled to a signal-to-noise ratio in each channel, as "
           "torchaudio does. A noise that is shorter than its clip is repeated, and of a longer "
           "one a part is taken. A silent noise adds nothing.")
        .input(clip_input())
        .input({.name = "noise", .doc = "Clips at the same rate, with one channel or the same."})
        .output({.name = "audio", .doc = "The clips' shapes and layout, as float32."})
        .arg({.name = "snr",
              .type = ArgType::kFloat,
              .doc = "The clip's energy over that of the added noise, in decibels.",
              .required = true,
              .per_sample = true,
              .min = -300,
              .max = 300})
        .arg({.name = "noise_pos",
              .type = ArgType::kFloat,
              .doc = "Which part of a longer noise is taken, from 0 for its start to 1 for its "
                     "end. By default a random one.",
              .per_sample = true,
              .min = 0,
              .max = 1})
        .random()
        .cpu_and_gpu(run));

}  // namespace
}  // namespace feedline
