#include "ops/audio/kaldi_fbank.h"

#include <bit>
#include <cfloat>
#include <numbers>

#include "ops/audio/clip.h"
#include "ops/audio/mel_spectra.h"

namespace feedline {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

ArgSpec flag_arg(const char* name, bool default_value, const char* doc) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = default_value};
}

ArgSpec float_arg(const char* name, double default_value, double min, double max, const char* doc) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = default_value,
          .min = min,
          .max = max};
}

const Registration kKaldiFbank(
    Schema("kaldi_fbank",
           "Gives Kaldi's log-mel features, with the arguments and the defaults of "
           "torchaudio.compliance.kaldi.fbank. Numbers are taken as they are: Kaldi's own programs "
           "read a file as int16.")
        .input({.name = "audio", .doc = "Integers or floats, shaped [time] or [time, 1]."})
        .output({.name = "features",
                 .doc = "float32 in the layout `tf`. A clip shorter than a window may have none."})
        .arg({.name = "num_mel_bins",
              .type = ArgType::kInt,
              .doc = "The number of filters.",
              .default_value = 23,
              .min = 1,
              .max = 65536})
        .arg(float_arg("sample_frequency", 16000, 1, 1e7, "The clips' rate in Hz."))
        .arg(float_arg("frame_length", 25, 0, 1e6, "The milliseconds of a window."))
        .arg(float_arg("frame_shift", 10, 0, 1e6, "The milliseconds from one window to the next."))
        .arg(flag_arg("snip_edges", true,
                      "Whether only the windows that fit are taken. If not, there is one for each "
                      "shift, and the clip is mirrored at its ends."))
        .arg(float_arg("dither", 0, 0, 1e30,
                       "The standard deviation of the normal noise that is added to the clip."))
        .arg(flag_arg("remove_dc_offset", true, "Whether each window loses its mean."))
        .arg(float_arg("preemphasis_coefficient", 0.97, 0, 1,
                       "The share of the frame before it that each frame loses."))
        .arg({.name = "window_type",
              .type = ArgType::kString,
              .doc = "The window's weights.",
              .default_value = "povey",
              .choices = {"povey", "hanning", "hamming", "rectangular", "blackman"}})
        .arg(float_arg("blackman_coeff", 0.42, 0, 1, "The constant of the Blackman window."))
        .arg(flag_arg("round_to_power_of_two", true,
                      "Whether a window is padded with zeros to a power of two."))
        .arg(float_arg("low_freq", 20, 0, 1e7, "Where the first filter starts, in Hz."))
        .arg(float_arg("high_freq", 0, -1e7, 1e7,
                       "Where the last filter ends, in Hz. Unless it is positive, it counts from "
                       "half of `sample_frequency`."))
        .arg(flag_arg("use_power", true, "Whether the filters sum powers, or else magnitudes."))
        .arg(flag_arg("use_log_fbank", true, "Whether the sums' natural logarithms are given."))
        .arg(flag_arg("use_energy", false,
                      "Whether a further column has the logarithm of each window's energy."))
        .arg(flag_arg("raw_energy", true,
                      "Whether that is the energy before preemphasis and the window's weights."))
        .arg(float_arg("energy_floor", 1, 0, 1e30, "The least that this energy is taken to be."))
        .arg(flag_arg("htk_compat", false, "Whether that column is the last, or else the first."))
        .random()
        .check(check_args)
        .cpu_and_gpu(run));

double number(const Args& args, std::string_view name) { return args.floats(name)[0]; }

// Kaldi rounds down.
int64_t frames_in(const Args& args, std::string_view milliseconds) {
  return static_cast<int64_t>(number(args, "sample_frequency") * number(args, milliseconds) *
                              0.001);
}

double high_freq(const Args& args) {
  const double given = number(args, "high_freq");
  return given > 0 ? given : given + number(args, "sample_frequency") / 2;
}

void check_args(const GivenArgs& given) {
  const Args& args = given.values;
  const int64_t length = frames_in(args, "frame_length");
  require(length >= 2 && length <= kLargestFft, "argument 'frame_length' is ",
          number(args, "frame_length"), " ms, which is ", length, " frames; expected 2 to ",
          kLargestFft);
  require(frames_in(args, "frame_shift") > 0, "argument 'frame_shift' is ",
          number(args, "frame_shift"), " ms, which is less than a frame");
  require(high_freq(args) <= number(args, "sample_frequency") / 2, "argument 'high_freq' is ",
          high_freq(args), ", expected at most half of 'sample_frequency'");
  require(number(args, "low_freq") < high_freq(args), "argument 'low_freq' is ",
          number(args, "low_freq"), ", expected less than 'high_freq', which comes to ",
          high_freq(args));
}

std::vector<float> window_of(const Args& args, int length) {
  const std::string& type = args.string("window_type");
  const double blackman = number(args, "blackman_coeff");
  std::vector<float> window(length, 1);
  for (int i = 0; i < length && type != "rectangular"; ++i) {
    const double angle = 2 * std::numbers::pi * i / (length - 1);
    double weight = 0.5 - 0.5 * std::cos(angle);
    if (type == "povey") weight = std::pow(weight, 0.85);
    if (type == "hamming") weight = 0.54 - 0.46 * std::cos(angle);
    if (type == "blackman") weight += (blackman - 0.5) * (1 - std::cos(2 * angle));
    window[i] = static_cast<float>(weight);
  }
  return window;
}

double mel_of(double hertz) { return 1127 * std::log(1 + hertz / 700); }

// Unlike librosa's, these triangles have straight sides in mels, and leave out the last bin.
MatrixRows filters_of(const RunContext& ctx, int nfft) {
  const Args& args = ctx.args();
  const int64_t count = args.integer("num_mel_bins");
  const double low = mel_of(number(args, "low_freq"));
  const double width = (mel_of(high_freq(args)) - low) / static_cast<double>(count + 1);
  // Where each bin lies, in widths from the first filter's start.
  std::vector<double> places(nfft / 2);
  for (int bin = 0; bin < nfft / 2; ++bin) {
    places[bin] = (mel_of(number(args, "sample_frequency") * bin / nfft) - low) / width;
  }
  MatrixRows rows;
  std::vector<double> row;
  int empty = 0;
  for (int64_t filter = 0; filter < count; ++filter) {
    const auto peak = static_cast<double>(filter + 1);
    const auto first = std::ranges::upper_bound(places, peak - 1);
    row.clear();
    for (auto place = first; place != places.end() && *place < peak + 1; ++place) {
      row.push_back(1 - std::abs(*place - peak));
    }
    rows.add(static_cast<int>(first - places.begin()), row);
    empty += row.empty() ? 1 : 0;
  }
  if (empty > 0) {
    ctx.warn("empty", cat(empty, " of the ", count, " filters lie between two bins and are always ",
                          "silent; lower 'num_mel_bins', or raise 'frame_length' or 'low_freq'"));
  }
  return rows;
}

// All but the window's weights.
KaldiOptions options_of(const Args& args) {
  const int64_t length = frames_in(args, "frame_length");
  const int64_t step = frames_in(args, "frame_shift");
  const auto filters = static_cast<int>(args.integer("num_mel_bins"));
  const int energy_column = args.flag("htk_compat") ? filters : 0;
  return {.window_length = static_cast<int>(length),
          .step = step,
          .first_start = args.flag("snip_edges") ? 0 : step / 2 - length / 2,
          .dither = static_cast<float>(number(args, "dither")),
          .preemphasis = static_cast<float>(number(args, "preemphasis_coefficient")),
          .remove_dc_offset = args.flag("remove_dc_offset"),
          .raw_energy = args.flag("raw_energy"),
          .filters = filters,
          .use_log = args.flag("use_log_fbank"),
          .energy_column = args.flag("use_energy") ? energy_column : -1,
          .energy_floor = std::max(static_cast<float>(number(args, "energy_floor")), FLT_EPSILON)};
}

int64_t count_windows(const Args& args, const KaldiOptions& options, int64_t frames) {
  if (!args.flag("snip_edges")) return (frames + options.step / 2) / options.step;
  return frames < options.window_length ? 0 : (frames - options.window_length) / options.step + 1;
}

// Adds the output. The jobs have no scratch memory yet.
std::vector<KaldiJob> plan(RunContext& ctx, const KaldiOptions& options) {
  check_clips(ctx.input());
  const Batch input = float_input(ctx);
  const Batch& output = ctx.add_output({DType::kFloat32, 2, "tf"}, [&](int64_t i) {
    const ClipSize size = clip_size(input.shape(i));
    require_fit(size.channels == 1, "the clip has ", size.channels,
                " channels; decode it with downmix");
    return Shape{count_windows(ctx.args(), options, size.frames), options.columns()};
  });
  std::vector<KaldiJob> jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    jobs[i] = {.from = input.data<float>(i),
               .frames = input.elements(i),
               .windows = output.shape(i)[0],
               .random = ctx.random(i),
               .to = output.data<float>(i)};
  });
  return jobs;
}

int64_t scratch_size(const KaldiOptions& options, const KaldiJob& job) {
  return job.windows * (options.window_length + 1 + options.filters) +
         (options.dither != 0 ? job.frames : 0);
}

// Divides the scratch memory, and returns the job of the transform.
SpectrogramJob place(const KaldiOptions& options, KaldiJob& job, float* scratch) {
  job.cut = scratch;
  job.energies = job.cut + job.windows * options.window_length;
  job.sums = job.energies + job.windows;
  job.dithered = job.sums + job.windows * options.filters;
  return {.from = job.cut,
          .frames = job.windows * options.window_length,
          .to = job.sums,
          .windows = job.windows};
}

void run(RunContext& ctx) {
  const Args& args = ctx.args();
  KaldiOptions options = options_of(args);
  std::vector<KaldiJob> jobs = plan(ctx, options);
  const int length = options.window_length;
  const std::vector<float> window = window_of(args, length);
  options.window = ctx.readable(window);
  const int nfft = args.flag("round_to_power_of_two")
                       ? static_cast<int>(std::bit_ceil<unsigned>(length))
                       : length;
  const MelTransform transform(ctx, {.step = length, .magnitude = !args.flag("use_power")}, nfft,
                               std::vector<float>(length, 1), filters_of(ctx, nfft));
  if (!ctx.on_gpu()) {
    return ctx.for_each_sample_in_parallel([&](int64_t i) {
      const auto scratch = std::make_unique_for_overwrite<float[]>(scratch_size(options, jobs[i]));
      const SpectrogramJob clip = place(options, jobs[i], scratch.get());
      cut_windows_on_host(options, jobs[i]);
      transform.on_host(clip);
      write_features_on_host(options, jobs[i]);
    });
  }
  const std::vector<float*> scratch =
      scratch_for_each(ctx, [&](int64_t i) { return scratch_size(options, jobs[i]); });
  std::vector<SpectrogramJob> clips(ctx.size());
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (ctx.failed(i)) jobs[i] = {};
    clips[i] = place(options, jobs[i], scratch[i]);
  }
  cut_windows_on_stream(options, jobs, ctx.work());
  transform.on_stream(std::move(clips), ctx.work());
  write_features_on_stream(options, jobs, ctx.work());
}

}  // namespace
}  // namespace feedline
