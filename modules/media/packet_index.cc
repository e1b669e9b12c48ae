#include "packet_index.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "codec/image.h"
#include "host_decoder.h"

namespace feedline::media {
namespace {

using Packet = PacketIndex::Packet;

// An MP4 file with fewer packets is indexed in a small part of the time that a clip takes.
constexpr int64_t kCostlyPackets = 3000;

void scan_packets(Demuxer& demuxer, PacketIndex& index, const VideoChecks& checks) {
  const PacketPtr packet = new_packet();
  while (demuxer.next_without_data(*packet)) {
    checks.still_wanted();
    if (std::ssize(index.packets) == kMostVideoFrames) {
      fail(Status::kBadData, "the video has more than ", kMostVideoFrames, " frames, the limit");
    }
    index.packets.push_back({packet->pos, packet->pts, packet->dts, packet->size,
                             (packet->flags & AV_PKT_FLAG_KEY) != 0,
                             (packet->flags & AV_PKT_FLAG_DISCARD) == 0});
  }
  index.packets.shrink_to_fit();
}

// Other codecs have packets that give no frame, or two.
bool has_a_frame_in_each_packet(const PacketIndex& index) {
  constexpr int kLongestPlaceholder = 19;
  switch (index.codec->codec_id) {
    case AV_CODEC_ID_H264:
    case AV_CODEC_ID_HEVC:
    case AV_CODEC_ID_VP9:
    case AV_CODEC_ID_AV1:
    case AV_CODEC_ID_MPEG2VIDEO:
    case AV_CODEC_ID_MJPEG:
    case AV_CODEC_ID_PRORES:
    case AV_CODEC_ID_FFV1:
      return true;
    case AV_CODEC_ID_MPEG4:
      return std::ranges::all_of(
          index.packets, [](const Packet& each) { return each.size > kLongestPlaceholder; });
    default:
      return false;
  }
}

// The shown packets by their times. Empty if the times cannot be relied on for that.
std::vector<int32_t> order_by_time(const Demuxer& demuxer, const PacketIndex& index) {
  // In a transport stream, each field of an interlaced frame may be a packet.
  const bool has_times = demuxer.is("mov") || demuxer.is("matroska") || demuxer.is("flv") ||
                         (demuxer.is("mpegts") && index.codec->field_order <= AV_FIELD_PROGRESSIVE);
  if (!has_times || !has_a_frame_in_each_packet(index)) return {};
  std::vector<int32_t> order;
  for (int32_t i = 0; i < std::ssize(index.packets); ++i) {
    if (index.packets[i].pts == AV_NOPTS_VALUE) return {};
    if (index.packets[i].is_shown) order.push_back(i);
  }
  const auto time_of = [&](int32_t i) { return index.packets[i].pts; };
  std::ranges::sort(order, {}, time_of);
  if (std::ranges::adjacent_find(order, {}, time_of) != order.end()) return {};
  return order;
}

// Decodes the first `count` packets. Those that give no frame are marked as not shown, and those
// that give no key frame as no keys. Returns the others in the order of showing.
std::vector<int32_t> order_by_decoding(const MediaBytes& bytes, PacketIndex& index, int32_t count,
                                       const VideoChecks& checks) {
  Demuxer demuxer(bytes, AVMEDIA_TYPE_VIDEO);
  const CodecPtr decoder = open_video_decoder(*index.codec);
  const PacketPtr packet = new_packet();
  const FramePtr frame = new_frame();
  std::vector<int32_t> order;
  std::vector<bool> has_frame(count);
  for (int32_t i = 0; i <= count; ++i) {
    checks.still_wanted();
    const bool is_end = i == count || !demuxer.next(*packet);
    if (!is_end) label(*packet, i);
    // Damage is left for the clips that meet it.
    avcodec_send_packet(decoder.get(), is_end ? nullptr : packet.get());
    while (avcodec_receive_frame(decoder.get(), frame.get()) >= 0) {
      checks.size(frame->height, frame->width);
      if (frame->pts < 0 || frame->pts >= count || has_frame[frame->pts]) continue;
      Packet& source = index.packets[frame->pts];
      has_frame[frame->pts] = true;
      source.is_key &= (frame->flags & AV_FRAME_FLAG_KEY) != 0;
      if (source.is_shown) order.push_back(static_cast<int32_t>(frame->pts));
    }
    if (is_end) break;
  }
  for (int32_t i = 0; i < count; ++i) {
    if (!has_frame[i]) index.packets[i].is_shown = index.packets[i].is_key = false;
  }
  index.is_costly = true;
  return order;
}

// A recording that was cut out of a longer one may start with frames whose references are gone.
// Returns how many packets must be decoded to find those.
int32_t count_doubtful_packets(const std::vector<Packet>& packets, int32_t first_shown) {
  const auto first_key = std::ranges::find_if(packets, &Packet::is_key);
  if (first_key == packets.end()) return static_cast<int32_t>(packets.size());
  if (first_key == packets.begin() && packets[first_shown].pts >= first_key->pts) return 0;
  const auto second_key = std::ranges::find_if(first_key + 1, packets.end(), &Packet::is_key);
  return static_cast<int32_t>(second_key - packets.begin());
}

std::vector<int32_t> order_of_showing(const Demuxer& demuxer, const MediaBytes& bytes,
                                      PacketIndex& index, const VideoChecks& checks) {
  std::vector<int32_t> order = order_by_time(demuxer, index);
  index.is_ordered_by_time = !order.empty();
  if (order.empty()) {
    return order_by_decoding(bytes, index, static_cast<int32_t>(index.packets.size()), checks);
  }
  if (const int32_t count = count_doubtful_packets(index.packets, order[0]); count > 0) {
    order_by_decoding(bytes, index, count, checks);
    std::erase_if(order, [&](int32_t i) { return !index.packets[i].is_shown; });
  }
  return order;
}

// In an open group, a frame that is shown before its key frame also needs the group before.
void find_keys(PacketIndex& index, const std::vector<int32_t>& order) {
  const std::vector<Packet>& packets = index.packets;
  std::vector<int64_t> rank(packets.size(), INT64_MIN);
  for (int64_t i = 0; i < std::ssize(order); ++i) rank[order[i]] = i;
  std::vector<int32_t> keys = {0};
  for (int32_t i = 1; i < std::ssize(packets); ++i) {
    if (packets[i].is_key) keys.push_back(i);
  }
  const auto is_before = [&](int32_t a, int32_t b) {
    return index.is_ordered_by_time ? packets[a].pts < packets[b].pts : rank[a] < rank[b];
  };
  index.frames.reserve(order.size());
  for (const int32_t packet : order) {
    auto key = std::ranges::upper_bound(keys, packet) - 1;
    if (key != keys.begin() && is_before(packet, *key)) --key;
    index.frames.push_back({packet, *key});
  }
}

// An H.264 decoder that is not told how far frames are reordered drops some while it learns that.
int reorder_depth(const std::vector<int32_t>& order) {
  constexpr int kDeepest = 16;
  int depth = 0;
  for (auto frame = order.begin(); frame != order.end(); ++frame) {
    const auto end = frame + std::min<int64_t>(kDeepest + 1, order.end() - frame);
    const auto is_decoded_sooner = [&](int32_t packet) { return packet < *frame; };
    depth = std::max(depth, static_cast<int>(std::count_if(frame, end, is_decoded_sooner)));
  }
  return depth;
}

// Without real times, as in AVI, the packets' times are dealt out in the order of showing.
void find_timestamps(const AVStream& stream, PacketIndex& index) {
  const auto rate = stream.avg_frame_rate;
  const double usual = rate.num > 0 && rate.den > 0 ? av_q2d(av_inv_q(rate)) : 1.0 / 25;
  std::vector<double>& times = index.timestamps;
  times.reserve(index.frames.size());
  for (const PacketIndex::Frame& frame : index.frames) {
    const Packet& packet = index.packets[frame.packet];
    const int64_t ticks = packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
    if (ticks == AV_NOPTS_VALUE) {
      times.push_back(times.empty() ? 0 : times.back() + usual);
    } else {
      times.push_back(static_cast<double>(ticks) * stream.time_base.num / stream.time_base.den);
    }
  }
  std::ranges::sort(times);
  index.end_time = times.back() + (times.size() > 1 ? times.back() - times.end()[-2] : usual);
}

// The nearest of the eight that keep rows and columns.
Orientation orientation_of(const AVCodecParameters& codec) {
  const AVPacketSideData* side = av_packet_side_data_get(
      codec.coded_side_data, codec.nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  int32_t matrix[3][3];
  if (side == nullptr || side->size < sizeof(matrix)) return {};
  std::memcpy(matrix, side->data, sizeof(matrix));
  const bool transposes = std::llabs(matrix[0][1]) > std::llabs(matrix[0][0]);
  return {.mirror_x = matrix[0][transposes ? 1 : 0] < 0,
          .mirror_y = matrix[1][transposes ? 0 : 1] < 0,
          .transpose = transposes};
}

}  // namespace

std::shared_ptr<PacketIndex> make_index(Demuxer& demuxer, const MediaBytes& bytes,
                                        const VideoChecks& checks) {
  if (demuxer.is_cut()) fail(Status::kBadData, "the file is cut: it ends within its video");
  const AVStream& stream = *demuxer.stream();
  const auto index = std::make_shared<PacketIndex>();
  index->codec.reset(allocated(avcodec_parameters_alloc()));
  check(avcodec_parameters_copy(index->codec.get(), stream.codecpar), "its header is damaged");
  index->height = stream.codecpar->height;
  index->width = stream.codecpar->width;
  index->orientation = orientation_of(*stream.codecpar);
  checks.size(index->height, index->width);
  if (index->height * index->width > kMaxImagePixels) {
    fail(Status::kBadData, "the video's frames are ", index->width, " x ", index->height,
         " pixels; the limit is ", kMaxImagePixels, " pixels");
  }

  scan_packets(demuxer, *index, checks);
  index->is_costly = !demuxer.is("mov") || std::ssize(index->packets) > kCostlyPackets;
  const std::vector<int32_t> order = order_of_showing(demuxer, bytes, *index, checks);
  if (order.empty()) fail(Status::kBadData, "the video has no frame that can be decoded");
  find_keys(*index, order);
  find_timestamps(stream, *index);
  if (index->codec->codec_id == AV_CODEC_ID_H264) {
    index->codec->video_delay = std::max(index->codec->video_delay, reorder_depth(order));
  }
  constexpr int64_t kOverhead = 1024;
  constexpr int64_t kPerPacket = sizeof(Packet) + sizeof(PacketIndex::Frame) + sizeof(double);
  index->bytes = kOverhead + index->codec->extradata_size + std::ssize(index->packets) * kPerPacket;
  return index;
}

}  // namespace feedline::media
