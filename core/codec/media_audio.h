// What the media module does for sound: AAC, WMA, AMR and the like, alone or beside a video.
#pragma once

#include <optional>

#include "base/module.h"
#include "codec/audio.h"
#include "codec/media_bytes.h"

namespace feedline {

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
