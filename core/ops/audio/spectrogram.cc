#include "ops/audio/spectrogram.h"

#include <cmath>
#include <numbers>

#include "ops/audio/clip.h"

namespace feedline {
namespace {

void check_args(const GivenArgs& args);
void run(RunContext& ctx);

const Registration kSpectrogram(
    Schema("spectrogram",
           "Gives the power or the magnitude of the short-time Fourier transform, as librosa does. "
           "An empty clip gives no windows.")
        .input({.name = "audio",
                .doc = "Integers or floats, shaped [time], [time, 1] or, in the layout `ct` or "
                       "none, [1, time]. For an output with `c`, [time] or [time, channels]."})
        .output({.name = "spectrogram", .doc = "float32, with nfft // 2 + 1 frequencies."})
        .arg({.name = "nfft",
              .type = ArgType::kInt,
              .doc = "The size of the transform, in whose middle the window lies. By default "
                     "`window_length`.",
              .min = 1,
              .max = kLargestFft})
        .arg({.name = "window_length",
              .type = ArgType::kInt,
              .doc = "The frames in a window.",
              .default_value = 512,
              .min = 1,
              .max = kLargestFft})
        .arg({.name = "window_step",
              .type = ArgType::kInt,
              .doc = "The frames from one window to the next.",
              .default_value = 256,
              .min = 1,
              .max = INT32_MAX})
        .arg({.name = "window_fn",
              .type = ArgType::kFloat,
              .doc = "The `window_length` weights of a window. By default a periodic Hann window.",
              .max_count = kAnyCount})
        .arg({.name = "power",
              .type = ArgType::kInt,
              .doc = "2 for the power, 1 for the magnitude.",
              .default_value = 2,
              .min = 1,
              .max = 2})
        .arg({.name = "center_windows",
              .type = ArgType::kBool,
              .doc = "Whether the clip is padded by nfft // 2 at both ends, so that the windows "
                     "are centred on multiples of the step. If not, a clip shorter than `nfft` "
                     "gives no windows.",
              .default_value = true})
        .arg({.name = "reflect_padding",
              .type = ArgType::kBool,
              .doc = "Whether that padding mirrors the clip, instead of being zeros.",
              .default_value = true})
        .arg({.name = "layout",
              .type = ArgType::kString,
              .doc = "The output's axes: frequency, time, and with `c` a spectrogram for each "
                     "channel.",
              .default_value = "ft",
              .choices = {"ft", "tf", "cft", "ctf"}})
        .check(check_args)
        .cpu_and_gpu(run));

int nfft_of(const Args& args) {
  return static_cast<int>(args.integer(args.has("nfft") ? "nfft" : "window_length"));
}

void check_args(const GivenArgs& given) {
  const Args& args = given.values;
  const int64_t length = args.integer("window_length");
  require(nfft_of(args) >= length, "argument 'nfft' is ", nfft_of(args),
          ", expected at least 'window_length', which is ", length);
  if (!args.has("window_fn")) return;
  require(std::ssize(args.floats("window_fn")) == length, "argument 'window_fn' has ",
          args.floats("window_fn").size(), " values, but 'window_length' is ", length);
}

std::vector<float> window_of(const Args& args) {
  if (args.has("window_fn")) {
    return {args.floats("window_fn").begin(), args.floats("window_fn").end()};
  }
  return hann_window(static_cast<int>(args.integer("window_length")));
}

ClipSize single_channel(const Batch& clips, int64_t sample) {
  const Shape& shape = clips.shape(sample);
  const bool rows =
      clips.layout().empty() ? shape.rank() == 2 && shape[0] == 1 : clips.layout() == "ct";
  require_fit(
      !rows || shape[0] == 1, "the clip has ", shape[0],
      " channels; decode it with downmix, or transpose it to 'tc' and ask for 'cft' or 'ctf'");
  const ClipSize size = clip_size(rows ? Shape{shape[1]} : shape);
  require_fit(size.channels == 1, "the clip has ", size.channels,
              " channels; decode it with downmix, or ask for the layout 'cft' or 'ctf'");
  return size;
}

// The frames that are added at each end.
int padding_of(const Args& args) { return args.flag("center_windows") ? nfft_of(args) / 2 : 0; }

int64_t count_windows(const Args& args, int64_t frames) {
  const int64_t room = frames + 2 * padding_of(args) - nfft_of(args);
  return frames == 0 || room < 0 ? 0 : room / args.integer("window_step") + 1;
}

// Adds the output.
std::vector<SpectrogramJob> plan(RunContext& ctx) {
  const std::string& layout = ctx.args().string("layout");
  if (layout[0] == 'c' || ctx.input().layout() != "ct") check_clips(ctx.input());
  const Batch input = float_input(ctx);
  std::vector<SpectrogramJob> jobs(ctx.size());
  const SampleType type = {DType::kFloat32, static_cast<int>(layout.size()), layout};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const ClipSize size = layout[0] == 'c' ? clip_size(input.shape(i)) : single_channel(input, i);
    jobs[i] = {.from = input.data<float>(i), .frames = size.frames, .channels = size.channels};
    Shape shape = Shape::zeros(type.rank);
    shape[0] = size.channels;
    shape[static_cast<int>(layout.find('f'))] = nfft_of(ctx.args()) / 2 + 1;
    shape[static_cast<int>(layout.find('t'))] = count_windows(ctx.args(), size.frames);
    return shape;
  });
  ctx.for_each_sample([&](int64_t i) {
    jobs[i].to = output.data<float>(i);
    jobs[i].windows = count_windows(ctx.args(), jobs[i].frames);
  });
  return jobs;
}

void run(RunContext& ctx) {
  const std::vector<SpectrogramJob> jobs = plan(ctx);
  const Args& args = ctx.args();
  const auto place = [&](const auto& table) { return ctx.readable(table); };
  const FftPlan fft(nfft_of(args));
  const std::vector<float> window = window_of(args);
  const Stft stft = {.fft = fft.view(place),
                     .window = place(window),
                     .window_length = static_cast<int>(window.size()),
                     .step = args.integer("window_step"),
                     .first_start = (nfft_of(args) - std::ssize(window)) / 2 - padding_of(args),
                     .reflect = args.flag("reflect_padding"),
                     .magnitude = args.integer("power") == 1,
                     .time_major = args.string("layout").ends_with('f')};
  if (ctx.on_gpu()) return spectrograms_on_stream(stft, jobs, ctx.work());
  ctx.for_each_sample_in_parallel([&](int64_t i) { spectrogram_on_host(stft, jobs[i]); });
}

}  // namespace

std::vector<float> hann_window(int length) {
  std::vector<float> window(length, 1);
  for (int i = 0; length > 1 && i < length; ++i) {
    window[i] = static_cast<float>(0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / length));
  }
  return window;
}

}  // namespace feedline
