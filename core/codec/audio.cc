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
#include "codec/media_audio.h"
#include "codec/media_module.h"
#include "codec/wrong_format.h"

namespace feedline {
namespace {

DecodedAudio decode_chunk(FileBytes file, const SampleChunk& chunk, DType integer_dtype,
                          const ChooseFrames& choose) {
  DecodedAudio audio = chunk.holds_mpeg ? decode_mpeg(chunk.samples, choose)
                                        : SoundFile(file, chunk.patch).read(integer_dtype, choose);
  if (chunk.omission != Omission::kNone) audio.omission = chunk.omission;
  return audio;
}

DecodedAudio decode_ogg(FileBytes file, DType integer_dtype, const ChooseFrames& choose) {
  const OggLinks chain = find_ogg_links(file);
  if (choose && chain.links.size() == 1 && chain.omission == Omission::kNone) {
    SoundFile sound(chain.links[0]);
    // libsndfile misplaces a seek into the last page, whose position leaves out its padding.
    const int64_t latest = std::max<int64_t>(sound.frames() - chain.frames_in_last_pages, 0);
    return sound.read(integer_dtype, [&](int rate) {
      const FrameRange range = choose(rate);
      return FrameRange{std::min(range.first, latest), range.end};
    });
  }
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
    audio.append(sound->read(integer_dtype, {}));
  }
  audio.omission = chain.omission;
  return audio;
}

// Files that were joined end to end each start with the magic and a block of 34 bytes.
DecodedAudio decode_flac(FileBytes file, DType integer_dtype, const ChooseFrames& choose) {
  using namespace std::string_view_literals;
  DecodedAudio audio;
  while (!file.empty()) {
    const FileBytes part =
        file.first(std::min(as_text(file).find("fLaC\0\0\0\x22"sv, 1), file.size()));
    const FlacLength length = find_flac_length(part);
    file = file.subspan(part.size());
    const bool is_alone = audio.frames == 0 && file.empty();
    audio.append(SoundFile(part, length.patch)
                     .read(integer_dtype, is_alone ? choose : ChooseFrames(), length.frames));
  }
  return audio;
}

DecodedAudio decode_by_its_start(FileBytes file, DType integer_dtype, const ChooseFrames& choose) {
  if (starts_with_mpeg_header(file)) return decode_mpeg(file, choose);
  if (starts_with(file, "OggS")) return decode_ogg(file, integer_dtype, choose);
  if (const auto chunk = find_sample_chunk(file)) {
    return decode_chunk(file, *chunk, integer_dtype, choose);
  }
  if (starts_with(file, "fLaC")) return decode_flac(file, integer_dtype, choose);
  SoundFile sound(file);
  DecodedAudio audio = sound.read(integer_dtype, choose);
  if (sound.frames() < find_sphere_length(file)) audio.omission = Omission::kMissingAudio;
  return audio;
}

DecodedAudio decode_in_module(FileBytes file, const ChooseFrames& choose) {
  const auto& hooks = hooks_for_file<MediaAudioHooks>("decoding AAC, WMA, AMR and videos' sound");
  std::optional<DecodedAudio> audio = hooks.decode(media_bytes_of(file), choose);
  if (!audio) fail(Status::kBadData, "the file has no audio stream");
  return std::move(*audio);
}

DecodedAudio decode_content(FileBytes content, DType integer_dtype, const ChooseFrames& choose) {
  try {
    return decode_by_its_start(content, integer_dtype, choose);
  } catch (const Error& error) {
    if (is_audio_for_media_module(content)) return decode_in_module(content, choose);
    if (const auto cause = explain_wrong_format(content, Medium::kAudio)) {
      fail(Status::kBadData, *cause);
    }
    if (dynamic_cast<const UnknownAudioFormat*>(&error) == nullptr) throw;
    // MP3 has no header of its own, and anything may come before its first frame.
    const FileBytes frames = find_mpeg_frames(content);
    if (frames.empty()) throw;
    return decode_mpeg(frames, choose);
  }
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

void DecodedAudio::keep(FrameRange range) {
  frames = std::clamp<int64_t>(range.end - first_frame, 0, frames);
  const int64_t dropped = std::clamp<int64_t>(range.first - first_frame, 0, frames);
  if (in_file != nullptr) {
    in_file += dropped * frame_size();
  } else {
    decoded.resize(frames * frame_size());
    decoded.erase(decoded.begin(), decoded.begin() + dropped * frame_size());
  }
  first_frame += dropped;
  frames -= dropped;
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

DecodedAudio decode_audio(FileBytes file, DType integer_dtype, const ChooseFrames& choose) {
  if (file.empty()) fail(Status::kBadData, "the file is empty");
  const FileBytes content = after_id3_tags(file);
  if (content.empty()) fail(Status::kBadData, "the file has an ID3 tag, but no audio after it");
  try {
    return decode_content(content, integer_dtype, choose);
  } catch (const Error&) {
    if (!choose) throw;
  }
  // A seek also fails in a sound file, as past its end. Decoding it all gives the verdict.
  return decode_content(content, integer_dtype, {});
}

}  // namespace feedline
