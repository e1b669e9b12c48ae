// Reading a clip's packets, and the module's hooks for video.
#include <algorithm>
#include <utility>

#include "host_decoder.h"
#include "nal_units.h"
#include "nvdec/decoder.h"
#include "nvdec/library.h"
#include "packet_clip.h"

namespace feedline::media {
namespace {

class ContainerFile final : public VideoFile {
 public:
  ContainerFile(MediaBytes bytes, std::shared_ptr<const VideoIndex> known, VideoChecks checks)
      : bytes_(std::move(bytes)),
        checks_(std::move(checks)),
        index_(std::static_pointer_cast<const PacketIndex>(std::move(known))) {
    open();
    if (index_) return;
    index_ = make_index(*demuxer_, bytes_, checks_);
    next_ = kUnknown;
  }

  std::shared_ptr<const VideoIndex> index() const override { return index_; }

  std::unique_ptr<EncodedClip> read(std::span<const int64_t> frames) override {
    auto clip = std::make_unique<PacketClip>();
    clip->index = index_;
    clip->frames.assign(frames.begin(), frames.end());
    for (const int64_t number : frames) {
      const auto [packet, key] = index_->frames[number];
      if (clip->runs.empty() || (key > next_ && !has_false_keys_)) {
        clip->runs.push_back(start_run(key, static_cast<int32_t>(number)));
      }
      while (next_ <= packet) clip->runs.back().packets.push_back(take_next());
    }
    return clip;
  }

 private:
  static constexpr int32_t kUnknown = INT32_MAX;

  void open() {
    demuxer_.reset();
    demuxer_ = std::make_unique<Demuxer>(bytes_, AVMEDIA_TYPE_VIDEO);
    if (demuxer_->stream() == nullptr) fail(Status::kBadData, "the file has no video stream");
    next_ = 0;
  }

  PacketClip::Run start_run(int32_t key, int32_t frame) {
    PacketPtr packet = take(key);
    while (key > 0 && refreshes_gradually(*index_->codec, *packet)) {
      has_false_keys_ = true;
      key = key_before(key);
      packet = take(key);
    }
    PacketClip::Run run = {key, frame};
    run.packets.push_back(std::move(packet));
    return run;
  }

  int32_t key_before(int32_t packet) const {
    int32_t key = std::max(packet - 1, 0);
    while (key > 0 && !index_->packets[key].is_key) --key;
    return key;
  }

  // Seeking is only as exact as the container, so the packet is recognized by its place.
  PacketPtr take(int32_t key) {
    if (next_ == key) return take_next();
    for (const int32_t from : {key, key_before(key)}) {
      if (PacketPtr packet = seek_to(key, index_->packets[from])) {
        next_ = key + 1;
        return packet;
      }
    }
    open();
    while (next_ < key) take_next();
    return take_next();
  }

  PacketPtr seek_to(int32_t key, const PacketIndex::Packet& from) {
    const PacketIndex::Packet& wanted = index_->packets[key];
    const bool by_pts = demuxer_->is("mov") || demuxer_->is("matroska");
    const int64_t time = by_pts && from.pts != AV_NOPTS_VALUE ? from.pts : from.dts;
    if (wanted.position < 0 || time == AV_NOPTS_VALUE || !demuxer_->seek(time)) return nullptr;
    PacketPtr packet = new_packet();
    while (demuxer_->next(*packet) && packet->pos <= wanted.position) {
      checks_.still_wanted();
      // An edit list may use one place twice.
      if (packet->pos == wanted.position && packet->size == wanted.size &&
          (!by_pts || packet->pts == wanted.pts)) {
        label(*packet, key);
        return packet;
      }
    }
    return nullptr;
  }

  PacketPtr take_next() {
    checks_.still_wanted();
    PacketPtr packet = new_packet();
    if (!demuxer_->next(*packet) || packet->size != index_->packets[next_].size) {
      fail(Status::kBadData, "the file is damaged, or has changed since it was first read");
    }
    label(*packet, next_++);
    return packet;
  }

  const MediaBytes bytes_;
  const VideoChecks checks_;
  std::shared_ptr<const PacketIndex> index_;
  std::unique_ptr<Demuxer> demuxer_;
  int32_t next_ = 0;             // The packet that the demuxer gives next.
  bool has_false_keys_ = false;  // Reading on is then quicker than starting again.
};

std::unique_ptr<VideoFile> open_video(const MediaBytes& bytes,
                                      std::shared_ptr<const VideoIndex> known,
                                      const VideoChecks& checks) {
  return std::make_unique<ContainerFile>(bytes, std::move(known), checks);
}

}  // namespace

FDL_MODULE_EXPORT const VideoHooks fdl_video_hooks = {open_video, make_host_decoder, suits_nvdec,
                                                      count_nvdec_engines, make_nvdec_decoder};

}  // namespace feedline::media
