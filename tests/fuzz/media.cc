// The media module's images and sound: all of an image's pixels are written, and a part of a clip
// has the samples of the whole.
#include <algorithm>
#include <vector>

#include "codec/bytes.h"
#include "codec/media_audio.h"
#include "codec/media_images.h"
#include "target.h"

extern "C" const feedline::MediaAudioHooks fdl_media_audio_hooks;
extern "C" const feedline::MediaImageHooks fdl_media_image_hooks;

namespace feedline {
namespace {

void check_image(FileBytes file, const MediaImageHooks::Codec& codec) {
  ImageHeader header;
  if (!accepts({Status::kBadData}, [&] { header = codec.peek(file); })) return;
  if (header.width * header.height > 1 << 16) return;
  const auto decode = [&](uint8_t garbage) {  // Empty if the file is refused.
    std::vector<uint8_t> pixels(header.samples() * header.bit_depth / 8, garbage);
    if (!accepts({Status::kBadData}, [&] { codec.decode(file, pixels); })) pixels = {};
    return pixels;
  };
  const std::vector<uint8_t> pixels = decode(0);
  expect(pixels.empty() || pixels == decode(255), "the result depends on the file alone");
}

// Empty if the file is refused, or has no sound.
template <class Decode>
std::optional<DecodedAudio> sound_of(const Decode& decode) {
  std::optional<DecodedAudio> audio;
  accepts({Status::kBadData}, [&] { audio = decode(); });
  expect(!audio || (audio->channels > 0 && audio->rate > 0), "a clip has channels and a rate");
  expect(!audio || audio->frames * audio->frame_size() == std::ssize(audio->decoded),
         "a clip has its frames");
  return audio;
}

void check_sound(FileBytes file) {
  constexpr int64_t kMostFrames = 1 << 16;
  const MediaBytes bytes = media_bytes_of(file);
  const auto frames_from = [&](int64_t first) {
    const auto choose = [&](int) { return FrameRange{first, kMostFrames}; };
    return sound_of([&] { return fdl_media_audio_hooks.decode(bytes, choose); });
  };
  const std::optional<DecodedAudio> whole = frames_from(0);
  if (!whole) return;
  const std::optional<DecodedAudio> part = frames_from(whole->frames / 2);
  expect(part && part->first_frame + part->frames == whole->frames &&
             std::equal(part->decoded.rbegin(), part->decoded.rend(), whole->decoded.rbegin()),
         "a part has the samples of the whole");
  const double start = 0.3 * static_cast<double>(file.size() % 4);
  const double end = start + 1000.0 / whole->rate;
  sound_of([&] { return fdl_media_audio_hooks.decode_span(bytes, start, end); });
}

}  // namespace

void check(std::string_view input) {
  const FileBytes file = as_bytes(input);
  if (is_avif(file)) return check_image(file, fdl_media_image_hooks.avif);
  if (is_heic(file)) return check_image(file, fdl_media_image_hooks.heic);
  if (is_jpeg2000(file)) return check_image(file, fdl_media_image_hooks.jpeg2000);
  check_sound(file);
}

}  // namespace feedline
