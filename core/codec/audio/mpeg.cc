#include "codec/audio/mpeg.h"

#include <mpg123.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <new>

#include "base/error.h"
#include "codec/audio/mpeg_frames.h"
#include "codec/audio/tags.h"

namespace feedline {
namespace {

// One pass of mpg123. It ends with the frames that a Xing or Info frame announces, at a change of
// format, or at damage that mpg123 cannot get past.
class Stream {
 public:
  explicit Stream(FileBytes bytes) : bytes_(bytes) {
    const std::unique_ptr<mpg123_pars, decltype(&mpg123_delete_pars)> settings(
        mpg123_new_pars(nullptr), mpg123_delete_pars);
    if (!settings) throw std::bad_alloc();
    mpg123_par(settings.get(), MPG123_REMOVE_FLAGS, MPG123_AUTO_RESAMPLE, 0);
    mpg123_par(settings.get(), MPG123_ADD_FLAGS,
               MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_NO_FRANKENSTEIN |
                   MPG123_SKIP_ID3V2,
               0);
    handle_.reset(mpg123_parnew(settings.get(), nullptr, nullptr));
    if (!handle_) throw std::bad_alloc();
    mpg123_replace_reader_handle(get(), on_read, on_seek, nullptr);
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  DecodedAudio decode(const ChooseFrames& choose) {
    long rate = 0;
    int encoding = 0;
    DecodedAudio audio;
    if (!succeeded(mpg123_open_handle(get(), this)) ||
        !succeeded(mpg123_getformat(get(), &rate, &audio.channels, &encoding))) {
      fail(Status::kBadData, "cannot open it as audio: it has no whole frame of MP3");
    }
    audio.rate = static_cast<int>(rate);
    const FrameRange range = choose ? choose(audio.rate) : FrameRange();
    audio.reserve(std::min<int64_t>(mpg123_length(get()), range.end) - range.first,
                  std::ssize(bytes_));
    const int64_t announced = announced_frames();
    seek_before(range.first, audio);
    const auto position = [&] { return audio.first_frame + audio.frames; };
    while (position() < range.end && decode_frame(audio)) {
      check_audio_length(position(), audio.channels);
    }
    has_all_wanted_ = position() >= range.end;
    if (position() < std::min(announced, range.end) && audio.omission == Omission::kNone) {
      audio.omission = Omission::kMissingAudio;
    }
    return audio;
  }

  bool has_all_wanted() const { return has_all_wanted_; }

  // What follows the last frame that was decoded. It is always less than the whole.
  FileBytes rest() const { return bytes_.subspan(std::clamp<size_t>(end_, 1, bytes_.size())); }

 private:
  struct Delete {
    void operator()(mpg123_handle* handle) const { mpg123_delete(handle); }
  };

  mpg123_handle* get() const { return handle_.get(); }

  bool succeeded(int result) const {
    const int cause = result == MPG123_ERR ? mpg123_errcode(get()) : result;
    if (cause == MPG123_OUT_OF_MEM || cause == MPG123_NO_BUFFERS) throw std::bad_alloc();
    return result == MPG123_OK;
  }

  // It is not positive without a Xing or Info frame, as the size is hidden to prevent an estimate.
  int64_t announced_frames() const {
    mpg123_set_filesize(get(), -1);
    const int64_t frames = mpg123_length(get());
    mpg123_set_filesize(get(), std::ssize(bytes_));
    return frames;
  }

  // Afterwards the samples from `wanted` on are those of decoding from the start, to the bit. The
  // earlier ones that it adds are not.
  void seek_before(int64_t wanted, DecodedAudio& audio) {
    // A frame of MP3 borrows bytes from up to 30 before it, and its sound overlaps the next ones'.
    constexpr int64_t kFramesToBorrowFrom = 32;
    constexpr int64_t kFramesToSettle = kFramesToBorrowFrom + 16;
    // The last bit of a sample depends on the place in the synthesis filter's ring, which comes
    // round after so many frames. It also depends on having sought, as soundfile's decoder has.
    constexpr int64_t kFramesPerRound = 8;
    const int64_t frame = wanted / std::max(mpg123_spf(get()), 1);
    const int64_t rounds = (frame - kFramesToSettle) / kFramesPerRound;
    if (rounds <= 0) {
      mpg123_seek(get(), 0, SEEK_SET);
      return;
    }
    mpg123_param(get(), MPG123_PREFRAMES, 1, 0);
    bool is_sound = mpg123_seek_frame(get(), rounds * kFramesPerRound, SEEK_SET) >= 0;
    audio.first_frame = mpg123_tell(get());
    for (int64_t i = 0; is_sound && i < kFramesToBorrowFrom; ++i) {
      is_sound =
          succeeded(mpg123_framebyframe_next(get())) && silence_frame() && decode_frame(audio);
    }
    if (!is_sound || audio.first_frame <= 0 || audio.first_frame + audio.frames > wanted) {
      fail(Status::kBadData, "cannot seek in it");
    }
  }

  // A frame whose borrowed bytes were passed over may fail to decode, and would then not turn the
  // ring. So all its side information is cleared, but for the count of those bytes.
  bool silence_frame() {
    mpg123_frameinfo frame;
    unsigned char* body = nullptr;
    size_t size = 0;
    if (!succeeded(mpg123_info(get(), &frame)) ||
        !succeeded(mpg123_framedata(get(), nullptr, &body, &size))) {
      return false;
    }
    if (frame.layer != 3) return true;
    const bool is_first_version = frame.version == MPG123_1_0;
    const bool is_mono = frame.mode == MPG123_M_MONO;
    const size_t start = (frame.flags & MPG123_CRC) != 0 ? 2 : 0;
    const size_t end = start + (is_first_version ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17));
    if (size < end) return false;
    body[start + 1] &= is_first_version ? 0x80 : 0;
    std::fill(body + start + 2, body + end, 0);
    return true;
  }

  bool decode_frame(DecodedAudio& audio) {
    unsigned char* samples = nullptr;
    size_t size = 0;
    mpg123_frameinfo frame;
    if (!succeeded(mpg123_decode_frame(get(), nullptr, &samples, &size)) ||
        !succeeded(mpg123_info(get(), &frame))) {
      return false;
    }
    const auto start = static_cast<size_t>(mpg123_framepos(get()));
    if (end_ > 0 && start > end_ && !is_tag_or_padding(bytes_.subspan(end_, start - end_))) {
      audio.omission = Omission::kDamagedAudio;
    }
    end_ = start + frame.framesize;
    const auto bytes = std::as_bytes(std::span(samples, size));
    audio.decoded.insert(audio.decoded.end(), bytes.begin(), bytes.end());
    audio.frames += std::ssize(bytes) / audio.frame_size();
    return true;
  }

  static mpg123_ssize_t on_read(void* self, void* to, size_t count) {
    Stream& stream = *static_cast<Stream*>(self);
    const FileBytes rest = stream.bytes_.subspan(std::min(stream.position_, stream.bytes_.size()));
    count = std::min(count, rest.size());
    std::copy_n(rest.begin(), count, static_cast<uint8_t*>(to));
    stream.position_ += count;
    return static_cast<mpg123_ssize_t>(count);
  }

  static off_t on_seek(void* self, off_t offset, int whence) {
    Stream& stream = *static_cast<Stream*>(self);
    if (whence == SEEK_CUR) offset += static_cast<off_t>(stream.position_);
    if (whence == SEEK_END) offset += std::ssize(stream.bytes_);
    if (offset < 0) return -1;
    stream.position_ = offset;
    return offset;
  }

  FileBytes bytes_;
  size_t position_ = 0;
  size_t end_ = 0;  // Where the last frame that was decoded ends.
  bool has_all_wanted_ = false;
  std::unique_ptr<mpg123_handle, Delete> handle_;
};

}  // namespace

DecodedAudio decode_mpeg(FileBytes file, const ChooseFrames& choose) {
  DecodedAudio audio;
  do {
    Stream stream(file);
    audio.append(stream.decode(audio.frames == 0 ? choose : ChooseFrames()));
    if (stream.has_all_wanted()) break;
    const FileBytes rest = stream.rest();
    file = find_mpeg_frames(after_id3_tags(rest));
    if (!file.empty() && !is_tag_or_padding(rest.first(rest.size() - file.size()))) {
      audio.omission = Omission::kDamagedAudio;
    }
  } while (!file.empty());
  return audio;
}

}  // namespace feedline
