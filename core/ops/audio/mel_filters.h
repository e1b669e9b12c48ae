// librosa's triangular filters, which are evenly spaced in mels.
#pragma once

#include "ops/audio/projection.h"

namespace feedline {

struct MelFilters {
  int count = 0;
  double sample_rate = 0;
  double freq_low = 0;
  double freq_high = 0;
  bool htk = false;       // HTK's scale in place of Slaney's.
  bool normalize = true;  // Each has an area of 1, instead of a peak of 1.
};

// Adds a row for each filter, over the bins of a transform of this size. Returns how many of them
// lie between two bins, and so are empty.
int add_mel_filters(const MelFilters& filters, int64_t nfft, MatrixRows& rows);

}  // namespace feedline
