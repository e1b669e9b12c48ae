#include "codec/audio.h"

#include <algorithm>

#include "base/error.h"
#include "codec/audio/mpeg.h"
#include "codec/audio/mpeg_frames.h"
#include "codec/audio/ogg_links.h"
#include "codec/audio/sound_file.h"
#include "codec/audio/stated_length.h"
#include "codec/audio/tags.h"
#include "codec/bytes.h"
#include "codec/wrong_format.h"

namespace feedline {
namespace {

DecodedAudio decode_chunk(FileBytes file, const SampleChunk& chunk, DType integer_dtype) {
  DecodedAudio audio = chunk.holds_mpeg ? decode_mpeg(chunk.samples)
                                        : SoundFile(file, chunk.patch).read(integer_dtype);
  if (chunk.omission != Omission::kNone) audio.omission = chunk.omission;
  return audio;
}

DecodedAudio decode_ogg(FileBytes file, DType integer_dtype) {
  const OggLinks chain = find_ogg_links(file);
  DecodedAudio audio;
  for (const FileBytes link : chain.links) {
    std::optional<SoundFile> sound;
    try {
      sound.emplace(link);
    } catch (const Error&) {
      // The recording of a stream may end within the headers of a link.
      if (audio.frames == 0 || chain.omission != Omission::kMissingAudio) throw;
      continue;
    }
    audio.append(sound->read(integer_dtype));
  }
  audio.omission = chain.omission;
  return audio;
}

// Files that were joined end to end each start with the magic and a block of 34 bytes.
DecodedAudio decode_flac(FileBytes file, DType integer_dtype) {
  using namespace std::string_view_literals;
  DecodedAudio audio;
  while (!file.empty()) {
    const FileBytes part =
        file.first(std::min(as_text(file).find("fLaC\0\0\0\x22"sv, 1), file.size()));
    const FlacLength length = find_flac_length(part);
    audio.append(SoundFile(part, length.patch).read(integer_dtype, length.frames));
    file = file.subspan(part.size());
  }
  return audio;
}

DecodedAudio decode_by_its_start(FileBytes file, DType integer_dtype) {
  if (starts_with_mpeg_header(file)) return decode_mpeg(file);
  if (starts_with(file, "OggS")) return decode_ogg(file, integer_dtype);
  if (const auto chunk = find_sample_chunk(file)) return decode_chunk(file, *chunk, integer_dtype);
  if (starts_with(file, "fLaC")) return decode_flac(file, integer_dtype);
  DecodedAudio audio = SoundFile(file).read(integer_dtype);
  if (audio.frames < find_sphere_length(file)) audio.omission = Omission::kMissingAudio;
  return audio;
}

}  // namespace

void DecodedAudio::reserve(int64_t claimed_frames, int64_t file_size) {
  constexpr int64_t kUsualCompression = 32;
  const int64_t most = file_size * kUsualCompression / frame_size();
  decoded.reserve(std::clamp<int64_t>(claimed_frames, 0, most) * frame_size());
}

void DecodedAudio::append(DecodedAudio part) {
  if (part.omission == Omission::kNone) part.omission = omission;
  if (frames == 0) {
    *this = std::move(part);
    return;
  }
  omission = part.omission;
  if (part.frames == 0) return;
  if (part.rate != rate || part.channels != channels || part.dtype != dtype) {
    fail(Status::kBadData, "its format changes after ", frames, " frames, from ", rate, " Hz and ",
         channels, " channels to ", part.rate, " Hz and ", part.channels,
         "; convert it, as by 'ffmpeg -i FILE clip.flac'");
  }
  check_audio_length(frames + part.frames, channels);
  decoded.insert(decoded.end(), part.decoded.begin(), part.decoded.end());
  frames += part.frames;
}

void check_audio_length(int64_t frames, int channels) {
  if (frames <= kMostAudioSamples / channels) return;
  fail(Status::kBadData, "it has ", frames, " frames of ", channels, " channels; the limit is ",
       kMostAudioSamples, " samples in all");
}

std::optional<DecodedAudio> find_plain_audio(FileBytes file) {
  if (!starts_with(file, "RIFF")) return {};
  const std::optional<SampleChunk> chunk = find_sample_chunk(file);
  if (!chunk || chunk->holds_mpeg) return {};
  std::optional<DecodedAudio> audio = SoundFile(file, chunk->patch).find_plain_samples();
  if (audio) audio->omission = chunk->omission;
  return audio;
}

DecodedAudio decode_audio(FileBytes file, DType integer_dtype) {
  if (file.empty()) fail(Status::kBadData, "the file is empty");
  const FileBytes content = after_id3_tags(file);
  if (content.empty()) fail(Status::kBadData, "the file has an ID3 tag, but no audio after it");
  try {
    return decode_by_its_start(content, integer_dtype);
  } catch (const Error& error) {
    if (const auto cause = explain_wrong_format(content, Medium::kAudio)) {
      fail(Status::kBadData, *cause);
    }
    if (dynamic_cast<const UnknownAudioFormat*>(&error) == nullptr) throw;
    // MP3 has no header of its own, and anything may come before its first frame.
    const FileBytes frames = find_mpeg_frames(content);
    if (frames.empty()) throw;
    return decode_mpeg(frames);
  }
}

}  // namespace feedline
