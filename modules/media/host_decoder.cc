#include "host_decoder.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/process.h"
#include "codec/image.h"
#include "hevc_gaps.h"
#include "nal_units.h"
#include "packet_clip.h"
#include "yuv_frame.h"

namespace feedline::media {
namespace {

// A session keeps the memory of the frames that it has made, so these bound what lies idle.
constexpr size_t kMostIdleSessions = 32;
constexpr int64_t kMostPixelsOfKeptSession = 32 << 20;

// What a session must have been opened with to serve a clip. Empty if the codec's sessions remember
// something of their last file, and so would make one clip depend on another.
std::string session_key(const PacketClip& clip) {
  const AVCodecParameters& codec = *clip.index->codec;
  const std::set<AVCodecID> forgetful = {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9,
                                         AV_CODEC_ID_AV1};
  if (!forgetful.contains(codec.codec_id)) return {};
  for (const PacketClip::Run& run : clip.runs) {
    for (const PacketPtr& packet : run.packets) {
      if (has_parameter_sets(codec, *packet)) return {};
      if (av_packet_get_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, nullptr)) return {};
    }
  }
  const int fields[] = {codec.codec_id,  codec.width,       codec.height,     codec.color_space,
                        codec.color_trc, codec.color_range, codec.video_delay};
  std::string key(reinterpret_cast<const char*>(fields), sizeof(fields));
  return key.append(codec.extradata, codec.extradata + codec.extradata_size);
}

// One clip's way through one session.
class ClipDecoding {
 public:
  ClipDecoding(const PacketClip& clip, AVCodecContext& session, const VideoChecks& checks)
      : clip_(clip), index_(*clip.index), session_(session), checks_(checks) {
    frames_.resize(clip.frames.size());
    for (size_t i = 0; i < frames_.size(); ++i) places_[index_.frames[clip.frames[i]].packet] = i;
  }

  std::vector<FramePtr> decode() {
    const bool skips = index_.is_ordered_by_time && can_skip_unreferenced(*index_.codec);
    for (const PacketClip::Run& run : clip_.runs) {
      find_spare_packets(run);
      for (const PacketPtr& packet : run.packets) {
        checks_.still_wanted();
        const bool is_wanted = places_.contains(packet->pts);
        session_.skip_frame = skips && !is_wanted ? AVDISCARD_NONREF : AVDISCARD_DEFAULT;
        check_status(avcodec_send_packet(&session_, packet.get()), packet->pts);
        take_frames(packet->pts);
      }
      avcodec_send_packet(&session_, nullptr);
      take_frames(run.packets.back()->pts);
      avcodec_flush_buffers(&session_);
    }
    for (size_t i = 0; i < frames_.size(); ++i) {
      if (!frames_[i]) fail_near(index_.frames[clip_.frames[i]].packet);
    }
    return std::move(frames_);
  }

 private:
  // What is shown before the first wanted frame's key frame may lack its references.
  void find_spare_packets(const PacketClip::Run& run) {
    key_ = index_.frames[run.first_frame].key;
    leading_.clear();
    for (int64_t i = run.first_frame - 1; i >= 0 && index_.frames[i].packet >= run.first; --i) {
      if (index_.frames[i].key < key_) leading_.insert(index_.frames[i].packet);
    }
  }

  bool may_fail(int64_t packet) const {
    if (packet < 0 || packet >= std::ssize(index_.packets)) return false;
    if (places_.contains(packet)) return false;
    const bool is_known_to_fail = !index_.packets[packet].is_shown && !index_.is_ordered_by_time;
    return packet < key_ || leading_.contains(packet) || is_known_to_fail ||
           (index_.is_ordered_by_time && index_.packets[packet].pts < index_.packets[key_].pts) ||
           (key_ == 0 && !index_.packets[0].is_key && !index_.packets[packet].is_shown);
  }

  [[noreturn]] void fail_near(int64_t packet) const {
    const auto frame = std::ranges::find_if(
        index_.frames, [&](const PacketIndex::Frame& each) { return each.packet >= packet; });
    fail(Status::kBadData, "the video is damaged near frame ", frame - index_.frames.begin());
  }

  void check_status(int status, int64_t packet) const {
    if (status == AVERROR(ENOMEM)) check(status, "the video is damaged");
    if (status < 0 && !may_fail(packet)) fail_near(packet);
  }

  void take_frames(int64_t last_packet) {
    while (true) {
      FramePtr frame = new_frame();
      const int status = avcodec_receive_frame(&session_, frame.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      check_status(status, last_packet);
      if (status < 0) return;
      // What a decoder puts in the place of damage depends on what it has decoded before.
      const bool is_damaged = shows_damage(session_, *frame);
      if (is_damaged && !may_fail(frame->pts)) fail_near(frame->pts);
      checks_.size(frame->height, frame->width);
      const auto place = places_.find(frame->pts);
      if (place == places_.end() || is_damaged) continue;
      if (frame->height * int64_t{frame->width} > 2 * index_.height * index_.width) {
        count_surplus(*frame);
      }
      frames_[place->second] = std::move(frame);
    }
  }

  // The caller has bounded the clip's memory by the size that the container states.
  void count_surplus(const AVFrame& frame) {
    surplus_pixels_ += frame.height * int64_t{frame.width};
    if (surplus_pixels_ <= kMaxImagePixels) return;
    fail(Status::kBadData, "the video's frames are ", frame.width, " x ", frame.height,
         ", but its header says ", index_.width, " x ", index_.height);
  }

  const PacketClip& clip_;
  const PacketIndex& index_;
  AVCodecContext& session_;
  const VideoChecks& checks_;
  std::map<int64_t, size_t> places_;  // In `frames_`, by packet.
  std::vector<FramePtr> frames_;
  int32_t key_ = 0;
  std::set<int64_t> leading_;
  int64_t surplus_pixels_ = 0;
};

DecodedFrames described(std::vector<FramePtr> frames, const PacketClip& clip) {
  DecodedFrames decoded;
  for (size_t i = 0; i < frames.size(); ++i) {
    const AVFrame& frame = *frames[i];
    if (frame.height != frames[0]->height || frame.width != frames[0]->width) {
      fail(Status::kBadData, "the video changes size, from ", frames[0]->width, " x ",
           frames[0]->height, " at frame ", clip.frames[0], " to ", frame.width, " x ",
           frame.height, " at frame ", clip.frames[i]);
    }
    decoded.frames.push_back(yuv_frame_of(frame));
    decoded.is_hdr |= is_hdr(frame);
  }
  decoded.memory = std::make_shared<std::vector<FramePtr>>(std::move(frames));
  return decoded;
}

// All decoders share these, and the last to go closes them. Eager calls keep a decoder for each set
// of arguments, so sessions of their own would add up to gigabytes.
class IdleSessions {
 public:
  static std::shared_ptr<IdleSessions> shared() {
    struct Current {
      std::mutex mutex;
      std::weak_ptr<IdleSessions> sessions;
    };
    auto& current = per_process<Current>();
    const std::scoped_lock lock(current.mutex);
    std::shared_ptr<IdleSessions> sessions = current.sessions.lock();
    if (!sessions) current.sessions = sessions = std::make_shared<IdleSessions>();
    return sessions;
  }

  CodecPtr take(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(idle_, key, &Idle::key);
    if (found == idle_.end()) return nullptr;
    CodecPtr session = std::move(found->session);
    idle_.erase(found);
    return session;
  }

  void keep(std::string key, CodecPtr session) {
    Idle oldest;  // It is closed once the mutex is free.
    const std::scoped_lock lock(mutex_);
    idle_.insert(idle_.begin(), {std::move(key), std::move(session)});
    if (idle_.size() <= kMostIdleSessions) return;
    oldest = std::move(idle_.back());
    idle_.pop_back();
  }

 private:
  struct Idle {
    std::string key;
    CodecPtr session;
  };

  std::mutex mutex_;
  std::vector<Idle> idle_;  // The last used comes first.
};

class HostDecoder final : public VideoDecoder {
 public:
  // A session that has met an error is not kept.
  DecodedFrames decode(const EncodedClip& encoded, const VideoChecks& checks) override {
    const auto& clip = static_cast<const PacketClip&>(encoded);
    const PacketIndex& index = *clip.index;
    const std::string key = session_key(clip);
    CodecPtr session = idle_->take(key);
    if (!session) session = open_video_decoder(*index.codec);
    DecodedFrames frames = described(ClipDecoding(clip, *session, checks).decode(), clip);
    const int64_t pixels = std::ssize(clip.frames) * index.height * index.width;
    if (!key.empty() && pixels <= kMostPixelsOfKeptSession) idle_->keep(key, std::move(session));
    return frames;
  }

 private:
  std::shared_ptr<IdleSessions> idle_ = IdleSessions::shared();
};

}  // namespace

std::unique_ptr<VideoDecoder> make_host_decoder() { return std::make_unique<HostDecoder>(); }

CodecPtr open_video_decoder(const AVCodecParameters& codec) {
  constexpr int64_t kPixelsOf4k = 4096 * 2304;
  CodecPtr decoder = new_decoder(codec);
  // The container's size has been checked, and the stream's own may not be far beyond it.
  decoder->max_pixels =
      std::clamp(int64_t{2} * codec.width * codec.height, kPixelsOf4k, kMaxImagePixels);
  // Without these, HEVC passes over a damaged or missing slice, and leaves whatever was in its
  // memory.
  if (codec.codec_id == AV_CODEC_ID_HEVC) {
    decoder->err_recognition |= AV_EF_EXPLODE;
    mark_blocks_of_new_frames(*decoder);
  }
  open_decoder(*decoder);
  return decoder;
}

bool shows_damage(const AVCodecContext& decoder, const AVFrame& frame) {
  return frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0 ||
         (decoder.codec_id == AV_CODEC_ID_HEVC && has_gaps(frame));
}

}  // namespace feedline::media
