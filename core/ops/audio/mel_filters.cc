#include "ops/audio/mel_filters.h"

#include <algorithm>
#include <cmath>

namespace feedline {
namespace {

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
std::vector<double> edges_of(const MelFilters& filters) {
  const double low = mel_of(filters.freq_low, filters.htk);
  const double high = mel_of(filters.freq_high, filters.htk);
  const int steps = filters.count + 1;
  std::vector<double> edges(steps + 1);
  for (int i = 0; i <= steps; ++i) edges[i] = hertz_of(low + (high - low) * i / steps, filters.htk);
  return edges;
}

}  // namespace

int add_mel_filters(const MelFilters& filters, int64_t nfft, MatrixRows& rows) {
  const auto bins = static_cast<int>(nfft / 2 + 1);
  const double bin_width = filters.sample_rate / static_cast<double>(nfft);
  const std::vector<double> edges = edges_of(filters);
  std::vector<double> row;
  int empty = 0;
  for (size_t i = 0; i + 2 < edges.size(); ++i) {
    const double low = edges[i];
    const double middle = edges[i + 1];
    const double high = edges[i + 2];
    const double peak = filters.normalize ? 2 / (high - low) : 1;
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
  return empty;
}

}  // namespace feedline
