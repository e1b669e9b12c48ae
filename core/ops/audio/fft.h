// The plan of a Fourier transform of real numbers, of any size. fft_steps.h carries it out.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/host_device.h"

namespace feedline {

constexpr int kLargestFft = 1 << 20;

// A complex constant.
struct alignas(8) Factor {
  float re;
  float im;
};

// An even number of reals is transformed as half as many complex points. If the number of points
// has a prime factor above 5, their transform becomes a convolution of a longer size that has none
// (Bluestein's method), and costs about four times as much.
struct Fft {
  int nfft = 0;
  int points = 0;
  int size = 0;  // Of the complex transform that is run.
  int passes = 0;
  std::array<uint8_t, 24> radices = {};
  const Factor* twiddles = nullptr;  // The `size` roots of unity.
  const Factor* turns = nullptr;     // They separate the spectra of the even and the odd reals.
  const Factor* chirp = nullptr;
  const Factor* chirp_spectrum = nullptr;  // In the order that the passes leave.
  const int32_t* places = nullptr;         // Where each point of the result ends up.

  FDL_HOST_DEVICE bool pairs_reals() const { return points != nfft; }
  FDL_HOST_DEVICE bool convolves() const { return size != points; }
};

// Owns the tables of an Fft.
class FftPlan {
 public:
  explicit FftPlan(int nfft);

  // `place` gives the address at which a vector is to be read.
  template <class Place>
  Fft view(const Place& place) const {
    Fft fft = sizes_;
    fft.twiddles = place(factors_);
    fft.turns = fft.twiddles + fft.size;
    fft.chirp = fft.turns + fft.points / 2 + 1;
    fft.chirp_spectrum = fft.convolves() ? fft.chirp + fft.points : nullptr;
    fft.places = place(places_);
    return fft;
  }

 private:
  void add_chirp();

  Fft sizes_;
  std::vector<Factor> factors_;  // The twiddles, the turns, the chirp and its spectrum.
  std::vector<int32_t> places_;
};

}  // namespace feedline
