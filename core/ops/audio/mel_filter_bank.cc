#include <algorithm>

#include "ops/audio/fft.h"
#include "ops/audio/mel_filters.h"

namespace feedline {
namespace {

void check_args(const GivenArgs& args);
void run(RunContext& ctx);

const Registration kMelFilterBank(
    Schema("mel_filter_bank",
           "Sums the bins of a spectrogram under triangular filters that are evenly spaced in "
           "mels, as librosa does.")
        .input({.name = "spectrogram",
                .doc = "Its frequency axis is `f` in the layout; without a layout, the last axis "
                       "but one, or the only one."})
        .output({.name = "mel", .doc = "float32, with `nfilter` values on the frequency axis."})
        .arg({.name = "nfilter",
              .type = ArgType::kInt,
              .doc = "The number of filters.",
              .default_value = 128,
              .min = 1,
              .max = 65536})
        .arg({.name = "sample_rate",
              .type = ArgType::kFloat,
              .doc = "The audio's rate in Hz.",
              .default_value = 44100.0,
              .min = 1e-3,
              .max = 1e12})
        .arg({.name = "freq_low",
              .type = ArgType::kFloat,
              .doc = "Where the first filter starts, in Hz.",
              .default_value = 0.0,
              .min = 0})
        .arg({.name = "freq_high",
              .type = ArgType::kFloat,
              .doc = "Where the last filter ends, in Hz. 0 means half of `sample_rate`.",
              .default_value = 0.0,
              .min = 0})
        .arg({.name = "mel_formula",
              .type = ArgType::kString,
              .doc = "`slaney` is linear up to 1 kHz and logarithmic above; `htk` is "
                     "2595 * log10(1 + f / 700).",
              .default_value = "slaney",
              .choices = {"slaney", "htk"}})
        .arg({.name = "normalize",
              .type = ArgType::kBool,
              .doc = "Whether each filter has an area of 1, instead of a peak of 1.",
              .default_value = true})
        .arg({.name = "nfft",
              .type = ArgType::kInt,
              .doc = "The spectrogram's `nfft`. Give it if it is odd, which the number of bins "
                     "does not show.",
              .min = 2,
              .max = kLargestFft})
        .check(check_args)
        .cpu_and_gpu(run));

double number(const Args& args, std::string_view name) { return args.floats(name)[0]; }

double freq_high(const Args& args) {
  const double given = number(args, "freq_high");
  return given == 0 ? number(args, "sample_rate") / 2 : given;
}

void check_args(const GivenArgs& given) {
  const Args& args = given.values;
  require(freq_high(args) <= number(args, "sample_rate") / 2, "argument 'freq_high' is ",
          freq_high(args), ", expected at most half of 'sample_rate', which is ",
          number(args, "sample_rate"));
  require(number(args, "freq_low") < freq_high(args), "argument 'freq_low' is ",
          number(args, "freq_low"), ", expected less than 'freq_high', which is ", freq_high(args));
}

void add_filters(const RunContext& ctx, int bins, MatrixRows& rows) {
  const Args& args = ctx.args();
  require_fit(bins >= 2, "the frequency axis has ", bins, " bins, expected at least 2");
  const int64_t nfft = args.has("nfft") ? args.integer("nfft") : 2 * (bins - 1);
  require_fit(nfft / 2 + 1 == bins, "argument 'nfft' is ", nfft, ", but the frequency axis has ",
              bins, " bins, not ", nfft / 2 + 1);
  const MelFilters filters = {.count = static_cast<int>(args.integer("nfilter")),
                              .sample_rate = number(args, "sample_rate"),
                              .freq_low = number(args, "freq_low"),
                              .freq_high = freq_high(args),
                              .htk = args.string("mel_formula") == "htk",
                              .normalize = args.flag("normalize")};
  const int empty = add_mel_filters(filters, nfft, rows);
  if (empty == 0) return;
  ctx.warn("nfilter", cat(empty, " of the ", filters.count,
                          " filters lie between two bins and always give 0; lower 'nfilter', or "
                          "raise the spectrogram's 'nfft'"));
}

int frequency_axis(const Batch& input) {
  require(input.rank() > 0, "the input is a scalar, expected a spectrogram");
  if (input.layout().empty()) return std::max(input.rank() - 2, 0);
  const size_t axis = input.layout().find('f');
  require(axis != std::string::npos, "the input's layout is '", input.layout(),
          "', expected one with a frequency axis 'f'");
  return static_cast<int>(axis);
}

void run(RunContext& ctx) {
  project(ctx, frequency_axis(ctx.input()),
          [&](int bins, MatrixRows& rows) { add_filters(ctx, bins, rows); });
}

}  // namespace
}  // namespace feedline
