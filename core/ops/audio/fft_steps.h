// The steps of a Fourier transform, for the CPU and the GPU. Highway compiles a function for the
// instruction set in force where it is defined, so this file has no guard and is included inside a
// namespace, after fft.h.
//
// A value is a float, or a vector with a lane for each of several transforms. Every lane and thread
// does the same operations in the same order, so the results are the same everywhere.
//
// A team shares the steps of one transform. A member takes the items `first`, `first + stride` and
// so on of each loop, and has:
//   operator[](i)     the complex workspace, of fft.size values
//   sync()            waits for the other members
//   real(i)           the input
//   put(bin, power)   takes the output

template <class Value>
struct alignas(2 * sizeof(Value)) Complex {
  Value re;
  Value im;

  FDL_HOST_DEVICE Complex operator+(const Complex& z) const { return {re + z.re, im + z.im}; }
  FDL_HOST_DEVICE Complex operator-(const Complex& z) const { return {re - z.re, im - z.im}; }
  FDL_HOST_DEVICE Complex operator*(float x) const { return {re * x, im * x}; }
  FDL_HOST_DEVICE Complex operator*(const Factor& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  FDL_HOST_DEVICE Complex plus_i_times(const Complex& z) const { return {re - z.im, im + z.re}; }
  FDL_HOST_DEVICE Complex minus_i_times(const Complex& z) const { return {re + z.im, im - z.re}; }
  FDL_HOST_DEVICE Value power() const { return re * re + im * im; }
};

template <class Z>
FDL_HOST_DEVICE inline void butterfly(Z (&z)[2]) {
  const Z difference = z[0] - z[1];
  z[0] = z[0] + z[1];
  z[1] = difference;
}

template <class Z>
FDL_HOST_DEVICE inline void butterfly(Z (&z)[3]) {
  constexpr float kSin120 = 0.866025404F;
  const Z sum = z[1] + z[2];
  const Z even = z[0] - sum * 0.5F;
  const Z odd = (z[1] - z[2]) * kSin120;
  z[0] = z[0] + sum;
  z[1] = even.minus_i_times(odd);
  z[2] = even.plus_i_times(odd);
}

template <class Z>
FDL_HOST_DEVICE inline void butterfly(Z (&z)[4]) {
  const Z even_sum = z[0] + z[2];
  const Z even_difference = z[0] - z[2];
  const Z odd_sum = z[1] + z[3];
  const Z odd_difference = z[1] - z[3];
  z[0] = even_sum + odd_sum;
  z[1] = even_difference.minus_i_times(odd_difference);
  z[2] = even_sum - odd_sum;
  z[3] = even_difference.plus_i_times(odd_difference);
}

template <class Z>
FDL_HOST_DEVICE inline void butterfly(Z (&z)[5]) {
  constexpr float kCos72 = 0.309016994F;
  constexpr float kSin72 = 0.951056516F;
  constexpr float kCos144 = -0.809016994F;
  constexpr float kSin144 = 0.587785252F;
  const Z outer_sum = z[1] + z[4];
  const Z outer_difference = z[1] - z[4];
  const Z inner_sum = z[2] + z[3];
  const Z inner_difference = z[2] - z[3];
  const Z even1 = z[0] + outer_sum * kCos72 + inner_sum * kCos144;
  const Z even2 = z[0] + outer_sum * kCos144 + inner_sum * kCos72;
  const Z odd1 = outer_difference * kSin72 + inner_difference * kSin144;
  const Z odd2 = outer_difference * kSin144 - inner_difference * kSin72;
  z[0] = z[0] + outer_sum + inner_sum;
  z[1] = even1.minus_i_times(odd1);
  z[2] = even2.minus_i_times(odd2);
  z[3] = even2.plus_i_times(odd2);
  z[4] = even1.plus_i_times(odd1);
}

// Splits each block of `length` values into kRadix shorter transforms, in place, or joins those.
template <int kRadix, bool kJoin, class Team>
FDL_HOST_DEVICE void run_pass(const Fft& fft, int length, Team& team) {
  const int part = length / kRadix;
  const int blocks = fft.size / length;
  for (int i = team.first; i < fft.size / kRadix; i += team.stride) {
    const int offset = i % part;
    const int start = (i - offset) * kRadix + offset;
    Complex<typename Team::Value> z[kRadix];
    for (int k = 0; k < kRadix; ++k) z[k] = team[start + k * part];
    if (!kJoin) butterfly(z);
    if (part > 1) {
      for (int k = 1; k < kRadix; ++k) z[k] = z[k] * fft.twiddles[offset * blocks * k];
    }
    if (kJoin) butterfly(z);
    for (int k = 0; k < kRadix; ++k) team[start + k * part] = z[k];
  }
  team.sync();
}

// Splitting takes values in order and leaves the result scrambled. Joining is the same transform,
// of values that are scrambled in that way, and leaves it in order.
template <bool kJoin, class Team>
FDL_HOST_DEVICE void transform(const Fft& fft, Team& team) {
  int length = kJoin ? 1 : fft.size;
  for (int pass = 0; pass < fft.passes; ++pass) {
    const int radix = fft.radices[kJoin ? fft.passes - 1 - pass : pass];
    if (kJoin) length *= radix;
    if (radix == 2) run_pass<2, kJoin>(fft, length, team);
    if (radix == 3) run_pass<3, kJoin>(fft, length, team);
    if (radix == 4) run_pass<4, kJoin>(fft, length, team);
    if (radix == 5) run_pass<5, kJoin>(fft, length, team);
    if (!kJoin) length /= radix;
  }
}

template <class Team>
FDL_HOST_DEVICE void load_points(const Fft& fft, Team& team) {
  for (int i = team.first; i < fft.size; i += team.stride) {
    // Past the input, `real` gives zero.
    Complex<typename Team::Value> z = {team.real(fft.pairs_reals() ? 2 * i : i),
                                       team.real(fft.pairs_reals() ? 2 * i + 1 : fft.nfft)};
    team[i] = fft.convolves() && i < fft.points ? z * fft.chirp[i] : z;
  }
  team.sync();
}

// By members: GCC copies a whole struct in halves of vectors, which stalls the next load.
template <class Team>
FDL_HOST_DEVICE inline Complex<typename Team::Value> result_at(const Fft& fft, int i, Team& team) {
  const auto& z = team[fft.places[i]];
  if (fft.convolves()) return z * fft.chirp[i];
  return {z.re, z.im};
}

template <class Team>
FDL_HOST_DEVICE void put_powers(const Fft& fft, Team& team) {
  using Z = Complex<typename Team::Value>;
  for (int i = team.first; i <= fft.points / 2; i += team.stride) {
    const Z z = result_at(fft, i, team);
    if (!fft.pairs_reals()) {
      team.put(i, z.power());
      continue;
    }
    const Z mirror = result_at(fft, i == 0 ? 0 : fft.points - i, team);
    const Z even = {z.re + mirror.re, z.im - mirror.im};
    const Z odd = Z{z.re - mirror.re, z.im + mirror.im} * fft.turns[i];
    team.put(fft.points - i, (even - odd).power() * 0.25F);
    team.put(i, (even + odd).power() * 0.25F);
  }
  team.sync();
}

// The squared magnitudes of bins 0 to nfft / 2.
template <class Team>
FDL_HOST_DEVICE void power_spectrum(const Fft& fft, Team& team) {
  load_points(fft, team);
  transform<false>(fft, team);
  if (fft.convolves()) {
    for (int i = team.first; i < fft.size; i += team.stride) {
      team[i] = team[i] * fft.chirp_spectrum[i];
    }
    team.sync();
    transform<true>(fft, team);  // The inverse, but for the order, which `places` puts right.
  }
  put_powers(fft, team);
}
