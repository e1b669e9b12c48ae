#include "ops/audio/sinc_filter.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numbers>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/process.h"

namespace feedline {
namespace {

// Linear interpolation errs by -130 dB between the points, and by -94 dB between the rows.
constexpr int kPointsPerLobe = 2048;
constexpr int kRowsPerLobe = 256;

// Holds the ratio of any two common rates.
constexpr int64_t kLargestExactTable = 1 << 17;

// On each side: 3 at quality 0, 16 at 50 and 64 at 100.
int lobes_for(double quality) {
  return static_cast<int>(std::lround(0.007 * quality * quality - 0.09 * quality + 3));
}

// The cutoff, as a share of the input's Nyquist rate. It lies below the lower of the two Nyquist
// rates by half the transition band, which narrows as lobes are added.
double cutoff_of(Ratio ratio, int lobes) {
  const double scale = static_cast<double>(ratio.up) / static_cast<double>(ratio.down);
  return (1 - 0.4 / std::sqrt(lobes)) * std::min(scale, 1.0);
}

// One side of the filter, ending in zeros. The stop band is at -70 dB with 16 lobes.
std::vector<float> make_prototype(int lobes) {
  const double beta = 1.7 * std::sqrt(lobes);
  const double peak = std::cyl_bessel_i(0, beta);
  std::vector<float> points(lobes * kPointsPerLobe + 2);
  points[0] = 1;
  for (int i = 1; i < lobes * kPointsPerLobe; ++i) {
    const double angle = std::numbers::pi * i / kPointsPerLobe;
    const double outward = static_cast<double>(i) / (lobes * kPointsPerLobe);
    const double window = std::cyl_bessel_i(0, beta * std::sqrt(1 - outward * outward)) / peak;
    points[i] = static_cast<float>(window * std::sin(angle) / angle);
  }
  return points;
}

// Kept, because it takes milliseconds to make.
const std::vector<float>& prototype_for(int lobes) {
  struct Prototypes {
    std::mutex mutex;
    std::map<int, std::vector<float>> by_lobes;
  };
  auto& prototypes = per_process<Prototypes>();
  const std::scoped_lock lock(prototypes.mutex);
  std::vector<float>& points = prototypes.by_lobes[lobes];
  if (points.empty()) points = make_prototype(lobes);
  return points;
}

float value_at(const std::vector<float>& prototype, double lobes_out) {
  const double place = std::min(lobes_out * kPointsPerLobe, prototype.size() - 2.0);
  const auto point = static_cast<int>(place);
  return mix(prototype[point], prototype[point + 1], static_cast<float>(place - point));
}

}  // namespace

// By continued fractions.
Ratio ratio_of(double out, double in) {
  const long double target = static_cast<long double>(out) / in;
  require(target >= 1 / kLargestRateRatio && target <= kLargestRateRatio, "resampling from ", in,
          " to ", out, " is a change by more than the limit of ", kLargestRateRatio, " times");
  Ratio ratio = {1, 0};
  Ratio before = {0, 1};
  long double rest = target;
  while (rest <= INT32_MAX) {
    const auto term = static_cast<int64_t>(rest);
    const Ratio next = {term * ratio.up + before.up, term * ratio.down + before.down};
    if (std::max(next.up, next.down) > INT32_MAX) break;
    before = std::exchange(ratio, next);
    if (std::abs(target * ratio.down - ratio.up) <= 0x1p-51 * ratio.up) break;
    rest = 1 / (rest - term);
  }
  return ratio;
}

SincFilter design_filter(Ratio ratio, double quality) {
  SincFilter filter = {.ratio = ratio};
  if (ratio.up == ratio.down) return filter;
  const int lobes = lobes_for(quality);
  const double cutoff = cutoff_of(ratio, lobes);
  const auto half = static_cast<int>(std::ceil(lobes / cutoff));
  filter.groups = div_up(2 * half, kTapGroup);
  filter.reach = half - 1;
  filter.exact = ratio.up * filter.taps() <= kLargestExactTable;
  filter.rows = static_cast<int>(filter.exact ? ratio.up : std::ceil(kRowsPerLobe * cutoff) + 1);
  return filter;
}

void fill_weights(const SincFilter& filter, double quality, float* weights) {
  const int lobes = lobes_for(quality);
  const double cutoff = cutoff_of(filter.ratio, lobes);
  const std::vector<float>& prototype = prototype_for(lobes);
  std::vector<float> taps(filter.taps());
  for (int64_t row = 0; row < filter.rows; ++row) {
    const double phase =
        filter.exact ? static_cast<double>(row * filter.ratio.down % filter.rows) / filter.rows
                     : static_cast<double>(row) / (filter.rows - 1);
    double sum = 0;
    for (int k = 0; k < filter.taps(); ++k) {
      sum += taps[k] = value_at(prototype, std::abs(k - filter.reach - phase) * cutoff);
    }
    const double gain = 1 / sum;  // So that a constant passes unchanged at every phase.
    for (int k = 0; k < filter.taps(); ++k) {
      const int64_t group = int64_t{k / kTapGroup} * filter.rows + row;
      weights[group * kTapGroup + k % kTapGroup] = static_cast<float>(taps[k] * gain);
    }
  }
}

}  // namespace feedline
