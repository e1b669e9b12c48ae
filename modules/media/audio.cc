// Decoding a container's sound, and the module's hooks for that.
#include <algorithm>
#include <cmath>
#include <utility>

#include "codec/media_audio.h"
#include "demuxer.h"

namespace feedline::media {
namespace {

// After a seek, a codec needs some sound before it gives the right samples.
constexpr double kLeadSeconds = 0.5;

void check_length(int64_t frames, int channels) {
  if (frames <= kMostAudioSamples / channels) return;
  fail(Status::kBadData, "its sound has more than ", kMostAudioSamples, " samples, the limit");
}

template <class T>
void interleave(const AVFrame& frame, int64_t first, int64_t count, double zero, double scale,
                float* to) {
  const int channels = frame.ch_layout.nb_channels;
  const bool is_planar = av_sample_fmt_is_planar(static_cast<AVSampleFormat>(frame.format)) != 0;
  const int64_t step = is_planar ? 1 : channels;
  for (int c = 0; c < channels; ++c) {
    const T* from = reinterpret_cast<const T*>(frame.extended_data[is_planar ? c : 0]) +
                    (is_planar ? 0 : c) + first * step;
    for (int64_t i = 0; i < count; ++i) {
      to[i * channels + c] = static_cast<float>((from[i * step] - zero) * scale);
    }
  }
}

// Writes the part of the frame, which starts at the file's sample `at`, that `audio` has room for.
void store(const AVFrame& frame, int64_t at, DecodedAudio& audio) {
  const int64_t begin = std::max(at, audio.first_frame);
  const int64_t count = std::min(at + frame.nb_samples, audio.first_frame + audio.frames) - begin;
  if (count <= 0) return;
  float* to =
      reinterpret_cast<float*>(audio.decoded.data()) + (begin - audio.first_frame) * audio.channels;
  const int64_t first = begin - at;
  switch (av_get_packed_sample_fmt(static_cast<AVSampleFormat>(frame.format))) {
    case AV_SAMPLE_FMT_U8:
      return interleave<uint8_t>(frame, first, count, 128, 0x1p-7, to);
    case AV_SAMPLE_FMT_S16:
      return interleave<int16_t>(frame, first, count, 0, 0x1p-15, to);
    case AV_SAMPLE_FMT_S32:
      return interleave<int32_t>(frame, first, count, 0, 0x1p-31, to);
    case AV_SAMPLE_FMT_FLT:
      return interleave<float>(frame, first, count, 0, 1, to);
    case AV_SAMPLE_FMT_DBL:
      return interleave<double>(frame, first, count, 0, 1, to);
    default:
      fail(Status::kBadData, "its sound has 64-bit integers, which are not supported");
  }
}

void resize(DecodedAudio& audio, int64_t frames) {
  check_length(frames, audio.channels);
  audio.frames = frames;
  audio.decoded.resize(frames * audio.channels * sizeof(float));
}

// The decoded frames of a stream, which must all have one rate and number of channels.
class Sound {
 public:
  explicit Sound(Demuxer& demuxer)
      : demuxer_(demuxer), decoder_(new_decoder(*demuxer.stream()->codecpar)) {
    decoder_->pkt_timebase = demuxer.stream()->time_base;
    open_decoder(*decoder_);
  }

  // Null at the end. The first gives `audio` its format. Packets before `lenient_until`, a time of
  // the stream, may fail, as what they build on has not been read.
  const AVFrame* next(DecodedAudio& audio, int64_t lenient_until = INT64_MIN) {
    if (std::exchange(has_following_, false)) {
      std::swap(frame_, following_);
    } else if (!receive(*frame_, lenient_until)) {
      return nullptr;
    }
    // An encoder pads its last frame. Others may be stated too short by a recorder's clock.
    if (const double length = stated_length(*frame_); length < frame_->nb_samples) {
      has_following_ = receive(*following_, lenient_until);
      if (!has_following_) frame_->nb_samples = static_cast<int>(length);
    }
    const int channels = frame_->ch_layout.nb_channels;
    if (audio.rate == 0) {
      audio.rate = frame_->sample_rate;
      audio.channels = channels;
    }
    if (audio.rate <= 0 || channels <= 0 || channels > kMostChannels) {
      fail(Status::kBadData, "its sound has ", channels, " channels at ", audio.rate, " Hz");
    }
    if (frame_->sample_rate != audio.rate || channels != audio.channels) {
      fail(Status::kBadData, "its sound changes from ", audio.rate, " Hz and ", audio.channels,
           " channels to ", frame_->sample_rate, " Hz and ", channels,
           "; convert it, as by 'ffmpeg -i FILE clip.flac'");
    }
    return frame_.get();
  }

 private:
  bool receive(AVFrame& frame, int64_t lenient_until) {
    while (true) {
      int status = avcodec_receive_frame(decoder_.get(), &frame);
      if (status == AVERROR_EOF) return false;
      if (status >= 0) return true;
      if (status == AVERROR(EAGAIN)) {
        const bool has_more = demuxer_.next(*packet_);
        status = avcodec_send_packet(decoder_.get(), has_more ? packet_.get() : nullptr);
      }
      if (packet_->pts == AV_NOPTS_VALUE || packet_->pts >= lenient_until) {
        check(status, "its sound is cut or damaged");
      }
    }
  }

  // MP4 states it by the packet's duration or by the track's end. Many writers round the latter to
  // a clock of 600 or 1,000 Hz, so it counts only if that cannot explain the difference. It cannot
  // if the packet is full and the end is over half of the track's own tick from both those clocks.
  double stated_length(const AVFrame& frame) const {
    if (!demuxer_.is("mov") || frame.duration <= 0) return frame.nb_samples;
    const AVStream& track = *demuxer_.stream();
    const auto seconds = [&](int64_t ticks) {
      return static_cast<double>(ticks) * av_q2d(track.time_base);
    };
    const double duration = seconds(frame.duration);
    const double to_end = seconds(track.start_time) + seconds(track.duration) - seconds(frame.pts);
    const auto is_on_clock = [&](double rate) {
      return std::abs(std::remainder(seconds(track.duration), 1 / rate)) < 0.6 * seconds(1);
    };
    const bool packet_states_it = std::round(duration * frame.sample_rate) < frame.nb_samples;
    const bool may_be_rounded = packet_states_it || is_on_clock(600) || is_on_clock(1000);
    const bool ends_sooner = to_end > 0 && to_end < duration - (may_be_rounded ? 1.0 / 600 : 0);
    return std::max(1.0, std::round((ends_sooner ? to_end : duration) * frame.sample_rate));
  }

  Demuxer& demuxer_;
  CodecPtr decoder_;
  PacketPtr packet_ = new_packet();
  FramePtr frame_ = new_frame();
  FramePtr following_ = new_frame();
  bool has_following_ = false;
};

std::optional<DecodedAudio> decode(const MediaBytes& bytes, const ChooseFrames& choose) {
  Demuxer demuxer(bytes, AVMEDIA_TYPE_AUDIO);
  if (demuxer.stream() == nullptr) return std::nullopt;
  if (demuxer.is_cut()) fail(Status::kBadData, "the file is cut: it ends within its sound");
  Sound sound(demuxer);
  DecodedAudio audio;
  const AVFrame* frame = sound.next(audio);
  if (frame == nullptr) fail(Status::kBadData, "its sound has no samples");
  const FrameRange range = choose ? choose(audio.rate) : FrameRange();
  for (int64_t at = 0; frame != nullptr && at < range.end; frame = sound.next(audio)) {
    const int64_t end = at + frame->nb_samples;
    audio.first_frame = std::min(range.first, end);
    resize(audio, end - audio.first_frame);
    store(*frame, at, audio);
    at = end;
  }
  return audio;
}

std::optional<DecodedAudio> decode_span(const MediaBytes& bytes, double start, double end) {
  constexpr double kLatestTime = 1e9;  // It keeps the numbers of samples within range.
  if (std::abs(start) > kLatestTime || std::abs(end) > kLatestTime) {
    fail(Status::kBadData, "the clip starts at ", start, " s, which is out of range");
  }
  Demuxer demuxer(bytes, AVMEDIA_TYPE_AUDIO);
  if (demuxer.stream() == nullptr) return std::nullopt;
  const double tick = av_q2d(demuxer.stream()->time_base);
  const auto ticks = [&](double seconds) { return static_cast<int64_t>(seconds / tick); };
  const bool has_sought = start > kLeadSeconds && demuxer.seek(ticks(start - kLeadSeconds));
  const int64_t lenient_until = has_sought ? ticks(start - kLeadSeconds / 2) : INT64_MIN;
  Sound sound(demuxer);
  DecodedAudio audio;
  const AVFrame* frame = sound.next(audio, lenient_until);
  if (frame == nullptr) {  // The sound has ended before the clip.
    audio.rate = demuxer.stream()->codecpar->sample_rate;
    audio.channels = demuxer.stream()->codecpar->ch_layout.nb_channels;
    if (audio.rate <= 0 || audio.channels <= 0) return std::nullopt;
  }
  audio.first_frame = std::llround(start * audio.rate);
  resize(audio, frames_in_span(end - start, audio.rate, audio.channels));
  // Containers round their times, so a frame follows the last unless its time is clearly another.
  const double slack = std::max(2 * tick, 0.005) * audio.rate;
  std::optional<int64_t> at;
  for (; frame != nullptr; frame = sound.next(audio, lenient_until)) {
    const double time = static_cast<double>(frame->pts) * tick;
    if (frame->pts != AV_NOPTS_VALUE && std::abs(time) <= kLatestTime &&
        (!at || std::abs(time * audio.rate - static_cast<double>(*at)) > slack)) {
      at = std::llround(time * audio.rate);
    }
    store(*frame, at.value_or(0), audio);
    at = at.value_or(0) + frame->nb_samples;
    if (*at >= audio.first_frame + audio.frames) break;
  }
  return audio;
}

}  // namespace

FDL_MODULE_EXPORT const MediaAudioHooks fdl_media_audio_hooks = {decode, decode_span};

}  // namespace feedline::media
