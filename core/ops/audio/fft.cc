#include "ops/audio/fft.h"

#include <cmath>
#include <numbers>

namespace feedline {
namespace {

#include "ops/audio/fft_steps.h"

struct LoneTeam {
  using Value = float;
  static constexpr int first = 0;
  static constexpr int stride = 1;

  std::vector<Complex<float>> values;

  Complex<float>& operator[](int i) { return values[i]; }
  void sync() {}
};

// exp(-2 pi i step / steps)
Factor root_of_unity(int64_t step, int64_t steps) {
  const double angle =
      -2 * std::numbers::pi * static_cast<double>(step % steps) / static_cast<double>(steps);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

// False if the size has a prime factor above 5.
bool choose_passes(Fft& fft) {
  int rest = fft.size;
  fft.passes = 0;
  for (const int radix : {4, 2, 3, 5}) {
    for (; rest % radix == 0; rest /= radix) fft.radices[fft.passes++] = radix;
  }
  return rest == 1;
}

// Each pass sorts the bins by their next digit.
int scrambled_place(const Fft& fft, int bin) {
  int place = 0;
  for (int pass = 0; pass < fft.passes; ++pass) {
    place = place * fft.radices[pass] + bin % fft.radices[pass];
    bin /= fft.radices[pass];
  }
  return place;
}

}  // namespace

FftPlan::FftPlan(int nfft) {
  Fft& fft = sizes_;
  fft.nfft = nfft;
  fft.size = fft.points = nfft % 2 == 0 ? nfft / 2 : nfft;
  while (!choose_passes(fft)) fft.size = fft.convolves() ? fft.size + 1 : 2 * fft.points - 1;

  for (int i = 0; i < fft.size; ++i) factors_.push_back(root_of_unity(i, fft.size));
  for (int i = 0; i <= fft.points / 2; ++i) {
    const Factor root = root_of_unity(i, nfft);
    factors_.push_back({root.im, -root.re});
  }
  for (int i = 0; i < fft.points; ++i) {
    places_.push_back(fft.convolves() ? (fft.size - i) % fft.size : scrambled_place(fft, i));
  }
  if (fft.convolves()) add_chirp();
}

void FftPlan::add_chirp() {
  LoneTeam team = {std::vector<Complex<float>>(sizes_.size)};
  for (int i = 0; i < sizes_.points; ++i) {
    const Factor chirp = root_of_unity(int64_t{i} * i, 2 * sizes_.points);
    factors_.push_back(chirp);
    team[i] = team[(sizes_.size - i) % sizes_.size] = {chirp.re, -chirp.im};
  }
  transform<false>(view([](const auto& table) { return table.data(); }), team);
  const auto size = static_cast<float>(sizes_.size);
  for (const Complex<float>& z : team.values) factors_.push_back({z.re / size, z.im / size});
}

}  // namespace feedline
