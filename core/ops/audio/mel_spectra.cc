#include "ops/audio/mel_spectra.h"

#include "ops/audio/vectorized.h"

namespace feedline {

std::vector<float*> scratch_for_each(RunContext& ctx,
                                     const std::function<int64_t(int64_t)>& count) {
  std::vector<int64_t> counts(ctx.size());
  int64_t total = 0;
  ctx.for_each_sample([&](int64_t i) { total += counts[i] = count(i); });
  float* next =
      ctx.work().scratch<float>(total, ctx.on_gpu() ? MemoryKind::kDevice : MemoryKind::kPageable);
  std::vector<float*> parts(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    parts[i] = next;
    next += counts[i];
  });
  return parts;
}

MelTransform::MelTransform(const RunContext& ctx, const Stft& framing, int nfft,
                           std::vector<float> window, MatrixRows filters)
    : plan_(nfft),
      window_(std::move(window)),
      filters_(std::move(filters)),
      stft_(framing),
      bands_(ctx.readable(filters_.bands)),
      weights_(ctx.readable(filters_.weights)) {
  stft_.fft = plan_.view([&](const auto& table) { return ctx.readable(table); });
  stft_.window = ctx.readable(window_);
  stft_.window_length = static_cast<int>(window_.size());
}

Projection MelTransform::projection_of(const SpectrogramJob& clip, const float* spectra) const {
  return {.from = spectra,
          .to = clip.to,
          .outer = 1,
          .columns = stft_.bins(),
          .rows = std::ssize(filters_.bands),
          .inner = clip.windows,
          .bands = bands_,
          .weights = weights_};
}

void MelTransform::on_host(const SpectrogramJob& clip) const {
  if (clip.windows == 0) return;
  const auto spectra = std::make_unique_for_overwrite<float[]>(clip.windows * stft_.bins());
  SpectrogramJob job = clip;
  job.to = spectra.get();
  spectrogram_on_host(stft_, job);
  project_on_host(projection_of(clip, spectra.get()));
}

void MelTransform::on_stream(std::vector<SpectrogramJob> clips, Work& work) const {
  int64_t windows = 0;
  for (const SpectrogramJob& clip : clips) windows += clip.windows;
  float* spectra = work.scratch<float>(windows * stft_.bins());
  std::vector<Projection> projections;
  projections.reserve(clips.size());
  for (SpectrogramJob& clip : clips) {
    projections.push_back(projection_of(clip, spectra));
    clip.to = spectra;
    spectra += clip.windows * stft_.bins();
  }
  spectrograms_on_stream(stft_, clips, work);
  project_on_stream(projections, work);
}

}  // namespace feedline
