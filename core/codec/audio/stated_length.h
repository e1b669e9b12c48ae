// Compares the length that a file's header states with the bytes that the file holds. libsndfile
// takes the lesser of the two, and has no way to tell that they differ.
#pragma once

#include <optional>

#include "codec/audio/sound_file.h"

namespace feedline {

struct SampleChunk {
  FileBytes samples;
  Patch patch;  // It fills in a length that was never written.
  Omission omission = Omission::kNone;
  bool holds_mpeg = false;
};

// For WAV, RF64, Wave64, AIFF, CAF and AU. It is empty for other files, and for broken ones.
std::optional<SampleChunk> find_sample_chunk(FileBytes file);

// A FLAC stream needs no length, and may hold more frames than its header says.
struct FlacLength {
  int64_t frames = 0;  // It is 0 if the header does not say.
  Patch patch;         // It makes the length unknown.
};

FlacLength find_flac_length(FileBytes file);

// The frames that a NIST SPHERE file states. It is 0 for other files.
int64_t find_sphere_length(FileBytes file);

}  // namespace feedline
