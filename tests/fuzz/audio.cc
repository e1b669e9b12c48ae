// Every audio format: a file is refused as bad data, or gives whole frames that lie in its memory.
#include "codec/audio.h"

#include "codec/bytes.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const FileBytes file = as_bytes(input);
  std::optional<DecodedAudio> plain;
  if (!accepts({Status::kBadData}, [&] { plain = find_plain_audio(file); })) return;
  if (plain) {
    const int64_t start = plain->in_file - std::as_bytes(file).data();
    expect(start > 0 && start + plain->frames * plain->frame_size() <= std::ssize(file),
           "plain samples lie in the file");
  }
  DecodedAudio audio;
  if (!accepts({Status::kBadData}, [&] { audio = decode_audio(file, DType::kInt16); })) return;
  expect(audio.channels > 0 && audio.rate > 0, "a clip has channels and a rate");
  expect(audio.frames * audio.frame_size() == std::ssize(audio.decoded), "a clip has its frames");
  expect(!plain || plain->frames == audio.frames, "both ways of reading agree");
  const FrameRange range = {audio.frames / 2, audio.frames};
  DecodedAudio part = decode_audio(file, DType::kInt16, [&](int) { return range; });
  part.keep(range);
  expect(part.frames * part.frame_size() == std::ssize(part.decoded), "a part has its frames");
}
