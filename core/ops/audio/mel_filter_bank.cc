#include <algorithm>
#include <cmath>

#include "ops/audio/fft.h"
#include "ops/audio/projection.h"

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

// Slaney's scale has 15 mels up to 1 kHz, and 27 for each factor of 6.4 above.
double mel_of(double hertz, bool htk) {
  if (htk) return 2595 * std::log10(1 + hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double hertz_of(double mel, bool htk) {
  if (htk) return 700 * (std::pow(10, mel / 2595) - 1);
  return mel < 15 ? mel * 1000 / 15 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

// In Hz. Filter i rises from edge i to edge i + 1, and falls to edge i + 2.
std::vector<double> edges_of(const Args& args) {
  const bool htk = args.string("mel_formula") == "htk";
  const double low = mel_of(number(args, "freq_low"), htk);
  const double high = mel_of(freq_high(args), htk);
  const auto steps = static_cast<int>(args.integer("nfilter")) + 1;
  std::vector<double> edges(steps + 1);
  for (int i = 0; i <= steps; ++i) edges[i] = hertz_of(low + (high - low) * i / steps, htk);
  return edges;
}

void add_filters(const RunContext& ctx, int bins, Rows& rows) {
  const Args& args = ctx.args();
  require_fit(bins >= 2, "the frequency axis has ", bins, " bins, expected at least 2");
  const int64_t nfft = args.has("nfft") ? args.integer("nfft") : 2 * (bins - 1);
  require_fit(nfft / 2 + 1 == bins, "argument 'nfft' is ", nfft, ", but the frequency axis has ",
              bins, " bins, not ", nfft / 2 + 1);
  const double bin_width = number(args, "sample_rate") / static_cast<double>(nfft);
  const std::vector<double> edges = edges_of(args);
  std::vector<double> row;
  int empty = 0;
  for (size_t i = 0; i + 2 < edges.size(); ++i) {
    const double low = edges[i];
    const double middle = edges[i + 1];
    const double high = edges[i + 2];
    const double peak = args.flag("normalize") ? 2 / (high - low) : 1;
    const int first = static_cast<int>(low / bin_width) + 1;
    row.clear();
    for (int bin = first; bin < bins && bin * bin_width < high; ++bin) {
      const double hertz = bin * bin_width;
      row.push_back(peak *
                    std::min((hertz - low) / (middle - low), (high - hertz) / (high - middle)));
    }
    rows.add(std::min(first, bins - 1), row);
    empty += row.empty() ? 1 : 0;
  }
  if (empty == 0) return;
  ctx.warn("nfilter", cat(empty, " of the ", edges.size() - 2,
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
          [&](int bins, Rows& rows) { add_filters(ctx, bins, rows); });
}

}  // namespace
}  // namespace feedline
