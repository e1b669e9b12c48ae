// How `spectrogram` cuts a clip into windows, for the CPU and the GPU.
#pragma once

#include <vector>

#include "device/work.h"
#include "ops/audio/fft.h"

namespace feedline {

// What all the clips of a batch share. Where a window lies among the nfft samples changes only the
// phases, so it is put first.
struct Stft {
  Fft fft;
  const float* window = nullptr;
  int window_length = 0;
  int64_t step = 0;
  int64_t first_start = 0;  // The frame at which window 0 starts.
  bool reflect = false;
  bool magnitude = false;
  bool time_major = false;
  bool channels_last = false;  // With `time_major`: [time, frequency, channels].

  FDL_HOST_DEVICE int bins() const { return fft.nfft / 2 + 1; }
  FDL_HOST_DEVICE int64_t start_of(int64_t window_index) const {
    return first_start + window_index * step;
  }
};

struct SpectrogramJob {
  const float* from = nullptr;
  int64_t frames = 0;
  int channels = 1;
  float* to = nullptr;
  int64_t windows = 0;
  int64_t silence = 0;  // Frames of zeros that follow the clip, and are mirrored with it.

  // Of any frame, also outside the clip, which is mirrored as often as it takes.
  FDL_HOST_DEVICE float sample(const Stft& stft, int channel, int64_t frame) const {
    if (frame < 0 || frame >= frames) {
      if (!stft.reflect) return 0;
      const int64_t length = frames + silence;
      const int64_t period = length == 1 ? 1 : 2 * (length - 1);
      frame = (frame < 0 ? -frame : frame) % period;
      if (frame >= length) frame = period - frame;
      if (frame >= frames) return 0;
    }
    return from[frame * channels + channel];
  }

  FDL_HOST_DEVICE float* result(const Stft& stft, int channel, int64_t window, int bin) const {
    if (stft.channels_last) return to + (window * stft.bins() + bin) * channels + channel;
    return to + channel * windows * stft.bins() +
           (stft.time_major ? window * stft.bins() + bin : bin * windows + window);
  }
};

// The periodic one.
std::vector<float> hann_window(int length);

void spectrogram_on_host(const Stft& stft, const SpectrogramJob& job);
void spectrograms_on_stream(const Stft& stft, const std::vector<SpectrogramJob>& jobs, Work& work);

}  // namespace feedline
