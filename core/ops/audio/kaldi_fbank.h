// The steps of `kaldi_fbank` before and after the transform, for the CPU and the GPU.
#pragma once

#include <vector>

#include "op/random.h"
#include "op/run_context.h"

namespace feedline {

// What all the clips of a batch share.
struct KaldiOptions {
  const float* window = nullptr;
  int window_length = 0;
  int64_t step = 0;
  int64_t first_start = 0;  // The frame at which window 0 starts.
  float dither = 0;
  float preemphasis = 0;
  bool remove_dc_offset = false;
  bool raw_energy = false;

  int filters = 0;
  bool use_log = false;
  int energy_column = -1;  // Negative if there is none.
  float energy_floor = 0;

  FDL_HOST_DEVICE int columns() const { return filters + (energy_column < 0 ? 0 : 1); }
};

struct KaldiJob {
  const float* from = nullptr;
  int64_t frames = 0;
  int64_t windows = 0;
  Random random = {0, 0};
  float* dithered = nullptr;  // [frames], if there is dither.
  float* cut = nullptr;       // [windows, window_length], ready for the transform.
  float* energies = nullptr;  // [windows]
  float* sums = nullptr;      // [filters, windows]
  float* to = nullptr;        // [windows, columns]
};

// These fill `cut` and `energies`.
void cut_windows_on_host(const KaldiOptions& options, const KaldiJob& job);
void cut_windows_on_stream(const KaldiOptions& options, const std::vector<KaldiJob>& jobs,
                           Work& work);

// These fill `to` from `sums` and `energies`.
void write_features_on_host(const KaldiOptions& options, const KaldiJob& job);
void write_features_on_stream(const KaldiOptions& options, const std::vector<KaldiJob>& jobs,
                              Work& work);

}  // namespace feedline
