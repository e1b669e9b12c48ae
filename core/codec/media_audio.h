// What the media module does for sound: AAC, WMA, AMR and the like, alone or beside a video.
#pragma once

#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/module.h"
#include "codec/audio.h"
#include "codec/media_bytes.h"

namespace feedline {

// How many frames of sound a span of a video has. One damaged timestamp can make that days of
// silence, so the limit is far below that of an audio file.
inline int64_t frames_in_span(double seconds, int rate, int channels) {
  constexpr int64_t kMostSamples = 1 << 27;
  if (seconds * rate * channels > kMostSamples) {
    fail(Status::kBadData, "the clip spans ", seconds, " s, so its sound would have more than ",
         kMostSamples, " samples, the limit");
  }
  return std::llround(seconds * rate);
}

// Both give float32, or nothing for a file that has no sound.
struct MediaAudioHooks {
  static constexpr HooksName kName = {"media", "fdl_media_audio_hooks"};

  // As `decode_audio`.
  std::optional<DecodedAudio> (*decode)(const MediaBytes& bytes, const ChooseFrames& choose);

  // What sounds between two times of the file's clock, in seconds, with silence where nothing does.
  // It reads only that part of the file.
  std::optional<DecodedAudio> (*decode_span)(const MediaBytes& bytes, double start, double end);
};

}  // namespace feedline
