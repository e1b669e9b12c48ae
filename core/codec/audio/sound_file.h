// An audio file in memory, open in libsndfile, whose errors become exceptions.
#pragma once

#include <sndfile.h>

#include <memory>
#include <vector>

#include "base/error.h"
#include "codec/audio.h"

namespace feedline {

// Bytes that libsndfile is to see in place of the file's own, such as a corrected length.
struct Patch {
  int64_t offset = 0;
  std::vector<uint8_t> bytes;
};

// The refusal of a file in which libsndfile finds none of its formats.
class UnknownAudioFormat : public Error {
 public:
  UnknownAudioFormat()
      : Error(Status::kBadData,
              "cannot open it as audio: its format is not recognised; expected WAV, FLAC, Ogg "
              "Vorbis, Opus, MP3 or AIFF") {}
};

// MPEG audio must not be given to it: libsndfile would let its decoder print.
class SoundFile {
 public:
  explicit SoundFile(FileBytes file, Patch patch = {});
  SoundFile(const SoundFile&) = delete;
  SoundFile& operator=(const SoundFile&) = delete;

  // The clip, left in the file, if that is a WAV file of 16-bit samples in our byte order.
  std::optional<DecodedAudio> find_plain_samples();

  // It refuses a file with fewer frames than its header claims. `hidden_frames` is the claim
  // where the patch keeps that from libsndfile, which then reads to the end of the file.
  DecodedAudio read(DType integer_dtype, const ChooseFrames& choose, int64_t hidden_frames = 0);

  // As libsndfile has them from the header and the file's size.
  int64_t frames() const { return info_.frames; }

 private:
  struct Close {
    void operator()(SNDFILE* sound) const { sf_close(sound); }
  };

  bool try_to_open();
  bool seeks_exactly() const;
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  int coding() const { return info_.format & SF_FORMAT_SUBMASK; }

  static sf_count_t on_size(void* self);
  static sf_count_t on_seek(sf_count_t offset, int whence, void* self);
  static sf_count_t on_read(void* to, sf_count_t count, void* self);
  static sf_count_t on_tell(void* self);

  FileBytes file_;
  Patch patch_;
  int64_t position_ = 0;
  SF_INFO info_ = {};
  std::unique_ptr<SNDFILE, Close> sound_;
};

}  // namespace feedline
