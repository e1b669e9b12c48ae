#include "codec/audio/sound_file.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <string_view>

#include "base/process.h"

namespace feedline {
namespace {

constexpr int64_t kSamplesPerRead = 1 << 16;

int64_t read_frames(SNDFILE* sound, DType dtype, void* to, int64_t frames) {
  if (dtype == DType::kInt16) return sf_readf_short(sound, static_cast<int16_t*>(to), frames);
  if (dtype == DType::kInt32) return sf_readf_int(sound, static_cast<int32_t*>(to), frames);
  return sf_readf_float(sound, static_cast<float*>(to), frames);
}

// Why the last open failed. Where libsndfile does not know a format, it looks for a resource fork
// in the working folder, and takes any `.AppleDouble` or `._` there for a broken one.
bool format_was_unknown() {
  std::array<char, 256> log = {};
  sf_command(nullptr, SFC_GET_LOG_INFO, log.data(), log.size());
  return sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT ||
         std::string_view(log.data()).find("Resource fork") != std::string_view::npos;
}

}  // namespace

// libsndfile keeps the cause of a failed open in a global that every open overwrites. So a failed
// one is repeated with all the others shut out.
SoundFile::SoundFile(FileBytes file, Patch patch) : file_(file), patch_(std::move(patch)) {
  struct Opening {
    std::shared_mutex mutex;
  };
  std::shared_mutex& mutex = per_process<Opening>().mutex;
  {
    const std::shared_lock lock(mutex);
    if (try_to_open()) return;
  }
  const std::scoped_lock lock(mutex);
  errno = 0;
  if (try_to_open()) return;
  if (errno == ENOMEM) throw std::bad_alloc();
  if (format_was_unknown()) throw UnknownAudioFormat();
  fail(Status::kBadData, "cannot open it as audio: ", sf_strerror(nullptr));
}

bool SoundFile::try_to_open() {
  SF_VIRTUAL_IO io = {on_size, on_seek, on_read, nullptr, on_tell};
  position_ = 0;
  info_ = {};
  sound_.reset(sf_open_virtual(&io, SFM_READ, &info_, this));
  return sound_ != nullptr;
}

std::optional<DecodedAudio> SoundFile::find_plain_samples() {
  const bool plain = (container() == SF_FORMAT_WAV || container() == SF_FORMAT_WAVEX) &&
                     coding() == SF_FORMAT_PCM_16 &&
                     sf_command(sound_.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) == SF_FALSE &&
                     sf_seek(sound_.get(), 0, SEEK_SET) == 0 && info_.frames > 0 &&
                     info_.frames <= (std::ssize(file_) - position_) / (2 * info_.channels);
  if (!plain) return {};
  check_audio_length(info_.frames, info_.channels);
  return DecodedAudio{.frames = info_.frames,
                      .channels = info_.channels,
                      .rate = info_.samplerate,
                      .dtype = DType::kInt16,
                      .in_file = std::as_bytes(file_).data() + position_};
}

// The other codings, such as Opus and ADPCM, carry a state from frame to frame.
bool SoundFile::seeks_exactly() const {
  constexpr std::array kCodings = {
      SF_FORMAT_PCM_S8, SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32,
      SF_FORMAT_FLOAT,  SF_FORMAT_DOUBLE, SF_FORMAT_ULAW,   SF_FORMAT_ALAW,   SF_FORMAT_VORBIS};
  return info_.seekable != 0 && std::ranges::count(kCodings, coding()) > 0;
}

DecodedAudio SoundFile::read(DType integer_dtype, const ChooseFrames& choose,
                             int64_t hidden_frames) {
  const int64_t claimed = info_.frames != SF_COUNT_MAX ? info_.frames : hidden_frames;
  check_audio_length(claimed, info_.channels);
  // libsndfile would make integers of these unscaled, or wrap them around where they overshoot.
  const bool holds_floats =
      coding() == SF_FORMAT_FLOAT || coding() == SF_FORMAT_DOUBLE || container() == SF_FORMAT_OGG;
  DecodedAudio audio = {.channels = info_.channels,
                        .rate = info_.samplerate,
                        .dtype = holds_floats ? DType::kFloat32 : integer_dtype};
  const FrameRange range = choose ? choose(audio.rate) : FrameRange();
  if (range.first > 0 && seeks_exactly()) {
    audio.first_frame = range.first;
    if (sf_seek(sound_.get(), range.first, SEEK_SET) != range.first) {
      fail(Status::kBadData, "cannot seek in it");
    }
  }
  const int64_t last = std::min<int64_t>(info_.frames, range.end);
  const int64_t frame_size = audio.frame_size();
  // The frame after the claimed ones shows whether there are more.
  audio.reserve(std::min(claimed + 1, range.end) - audio.first_frame, std::ssize(file_));
  int64_t position = audio.first_frame;
  while (position < last) {
    const int64_t end = position <= claimed && claimed > 0 ? std::min(claimed + 1, last) : last;
    const int64_t wanted = std::min(kSamplesPerRead / audio.channels, end - position);
    audio.decoded.resize((audio.frames + wanted) * frame_size);
    const int64_t got =
        read_frames(sound_.get(), audio.dtype, &audio.decoded[audio.frames * frame_size], wanted);
    audio.frames += got;
    position += got;
    if (sf_error(sound_.get()) != SF_ERR_NO_ERROR) {
      if (hidden_frames > 0 && position == hidden_frames) break;  // Only a tag follows.
      fail(Status::kBadData, "the audio is corrupt or cut short after ", position,
           " frames: ", sf_strerror(sound_.get()));
    }
    check_audio_length(position, audio.channels);
    if (got < wanted) break;
  }
  audio.decoded.resize(audio.frames * frame_size);
  if (position < std::min(claimed, range.end) || (audio.frames == 0 && position > 0)) {
    fail(Status::kBadData, "the audio is corrupt or cut short: it has ", position, " of its ",
         claimed, " frames");
  }
  return audio;
}

sf_count_t SoundFile::on_size(void* self) {
  return std::ssize(static_cast<SoundFile*>(self)->file_);
}

sf_count_t SoundFile::on_tell(void* self) { return static_cast<SoundFile*>(self)->position_; }

sf_count_t SoundFile::on_seek(sf_count_t offset, int whence, void* self) {
  const int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? on_tell(self) : on_size(self);
  if (offset < -base || offset > INT64_MAX - base) return -1;
  return static_cast<SoundFile*>(self)->position_ = base + offset;
}

sf_count_t SoundFile::on_read(void* to, sf_count_t count, void* self) {
  SoundFile& sound = *static_cast<SoundFile*>(self);
  count = std::min(count, on_size(self) - sound.position_);
  if (count <= 0) return 0;
  auto* bytes = static_cast<uint8_t*>(to);
  std::copy_n(sound.file_.data() + sound.position_, count, bytes);
  int64_t at = sound.patch_.offset - sound.position_;
  for (const uint8_t byte : sound.patch_.bytes) {
    if (at >= 0 && at < count) bytes[at] = byte;
    ++at;
  }
  sound.position_ += count;
  return count;
}

}  // namespace feedline
