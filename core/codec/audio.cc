#include "codec/audio.h"

#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "base/error.h"
#include "base/process.h"
#include "codec/bytes.h"

namespace feedline {
namespace {

constexpr int64_t kSamplesPerRead = 1 << 16;

// A file in memory, as libsndfile reads it.
struct Cursor {
  std::span<const std::byte> file;
  int64_t position = 0;

  static Cursor& of(void* self) { return *static_cast<Cursor*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).file); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(self) : size(self);
    if (offset < -base || offset > INT64_MAX - base) return -1;
    return of(self).position = base + offset;
  }

  static sf_count_t read(void* to, sf_count_t count, void* self) {
    count = std::min(count, size(self) - tell(self));
    if (count <= 0) return 0;
    std::copy_n(of(self).file.data() + tell(self), count, static_cast<std::byte*>(to));
    of(self).position += count;
    return count;
  }
};

struct Close {
  void operator()(SNDFILE* sound) const { sf_close(sound); }
};
using Sound = std::unique_ptr<SNDFILE, Close>;

// libsndfile keeps the cause of a failed open in a global that every open overwrites. So a failed
// one is repeated with all the others shut out.
Sound open(Cursor& cursor, SF_INFO& info) {
  struct Opening {
    std::shared_mutex mutex;
  };
  std::shared_mutex& mutex = per_process<Opening>().mutex;
  const auto attempt = [&] {
    SF_VIRTUAL_IO io = {Cursor::size, Cursor::seek, Cursor::read, nullptr, Cursor::tell};
    cursor.position = 0;
    info = {};
    return Sound(sf_open_virtual(&io, SFM_READ, &info, &cursor));
  };
  {
    const std::shared_lock lock(mutex);
    if (Sound sound = attempt()) return sound;
  }
  const std::scoped_lock lock(mutex);
  if (Sound sound = attempt()) return sound;
  fail(Status::kBadData, "cannot open it as audio: ", sf_strerror(nullptr));
}

void check_length(int64_t frames, int channels) {
  if (frames <= kMostAudioSamples / channels) return;
  fail(Status::kBadData, "it has ", frames, " frames of ", channels, " channels; the limit is ",
       kMostAudioSamples, " samples in all");
}

int container_of(const SF_INFO& info) { return info.format & SF_FORMAT_TYPEMASK; }
int coding_of(const SF_INFO& info) { return info.format & SF_FORMAT_SUBMASK; }

// libsndfile would make integers of these unscaled, or wrap them around where they overshoot.
bool holds_floats(const SF_INFO& info) {
  return coding_of(info) == SF_FORMAT_FLOAT || coding_of(info) == SF_FORMAT_DOUBLE ||
         container_of(info) == SF_FORMAT_OGG || container_of(info) == SF_FORMAT_MPEG;
}

int64_t read_frames(SNDFILE* sound, DType dtype, void* to, int64_t frames) {
  if (dtype == DType::kInt16) return sf_readf_short(sound, static_cast<int16_t*>(to), frames);
  if (dtype == DType::kInt32) return sf_readf_int(sound, static_cast<int32_t*>(to), frames);
  return sf_readf_float(sound, static_cast<float*>(to), frames);
}

// Memory grows with what the file holds, not with what its header claims.
void read_all(SNDFILE* sound, int64_t claimed, int64_t file_size, DecodedAudio& audio) {
  constexpr int64_t kUsualCompression = 32;
  const int64_t frame_size = int64_t{audio.channels} * size_of(audio.dtype);
  audio.decoded.reserve(std::min(claimed, file_size * kUsualCompression / frame_size) * frame_size);
  while (audio.frames < claimed) {
    const int64_t wanted = std::min(kSamplesPerRead / audio.channels, claimed - audio.frames);
    audio.decoded.resize((audio.frames + wanted) * frame_size);
    const int64_t got =
        read_frames(sound, audio.dtype, &audio.decoded[audio.frames * frame_size], wanted);
    audio.frames += got;
    if (sf_error(sound) != SF_ERR_NO_ERROR) {
      fail(Status::kBadData, "the audio is corrupt or cut short after ", audio.frames,
           " frames: ", sf_strerror(sound));
    }
    check_length(audio.frames, audio.channels);
    if (got < wanted) break;
  }
  audio.decoded.resize(audio.frames * frame_size);
}

}  // namespace

std::optional<DecodedAudio> find_plain_audio(std::span<const std::byte> file) {
  if (!starts_with({reinterpret_cast<const uint8_t*>(file.data()), file.size()}, "RIFF")) return {};
  Cursor cursor = {file};
  SF_INFO info;
  const Sound sound = open(cursor, info);
  const bool plain =
      (container_of(info) == SF_FORMAT_WAV || container_of(info) == SF_FORMAT_WAVEX) &&
      coding_of(info) == SF_FORMAT_PCM_16 &&
      sf_command(sound.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) == SF_FALSE &&
      sf_seek(sound.get(), 0, SEEK_SET) == 0 && info.frames > 0 &&
      info.frames <= (std::ssize(file) - cursor.position) / (2 * info.channels);
  if (!plain) return {};
  check_length(info.frames, info.channels);
  return DecodedAudio{.frames = info.frames,
                      .channels = info.channels,
                      .rate = info.samplerate,
                      .dtype = DType::kInt16,
                      .in_file = file.data() + cursor.position};
}

DecodedAudio decode_audio(std::span<const std::byte> file, DType integer_dtype) {
  if (file.empty()) fail(Status::kBadData, "the file is empty");
  Cursor cursor = {file};
  SF_INFO info;
  const Sound sound = open(cursor, info);
  const bool length_known = info.frames != SF_COUNT_MAX;
  if (length_known) check_length(info.frames, info.channels);

  DecodedAudio audio = {.channels = info.channels, .rate = info.samplerate};
  audio.dtype = holds_floats(info) ? DType::kFloat32 : integer_dtype;
  // The last bit of an MP3 sample depends on whether the decoder has sought, and soundfile's has.
  if (container_of(info) == SF_FORMAT_MPEG) sf_seek(sound.get(), 0, SEEK_SET);
  read_all(sound.get(), info.frames, std::ssize(file), audio);
  // The length of an MP3 file may be an estimate.
  if (audio.frames < info.frames && length_known && container_of(info) != SF_FORMAT_MPEG) {
    fail(Status::kBadData, "the audio is corrupt or cut short: it has ", audio.frames, " of its ",
         info.frames, " frames");
  }
  return audio;
}

}  // namespace feedline
