// From clips to the sums of their spectra under a bank of filters, for the operators that make a
// model's features in one step.
#pragma once

#include <functional>

#include "ops/audio/projection.h"
#include "ops/audio/spectrogram.h"

namespace feedline {

// Uninitialized memory where the operator runs, which lasts until its work is done. It has a part
// for each sample, which is null for one that has failed.
std::vector<float*> scratch_for_each(RunContext& ctx, const std::function<int64_t(int64_t)>& count);

class MelTransform {
 public:
  // `framing` lacks the transform and the window, and is not time-major.
  MelTransform(const RunContext& ctx, const Stft& framing, int nfft, std::vector<float> window,
               MatrixRows filters);
  MelTransform(const MelTransform&) = delete;
  MelTransform& operator=(const MelTransform&) = delete;

  // A clip has one channel, and its `to` takes [filters, windows].
  void on_host(const SpectrogramJob& clip) const;
  void on_stream(std::vector<SpectrogramJob> clips, Work& work) const;

 private:
  Projection projection_of(const SpectrogramJob& clip, const float* spectra) const;

  FftPlan plan_;
  std::vector<float> window_;
  MatrixRows filters_;
  Stft stft_;
  const Band* bands_;
  const float* weights_;
};

}  // namespace feedline
