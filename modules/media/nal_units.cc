#include "nal_units.h"

#include <bit>
#include <bitset>
#include <optional>
#include <span>

namespace feedline::media {
namespace {

constexpr int kH264Slice = 1;  // Of any picture but an IDR.
constexpr int kH264Idr = 5;
constexpr int kH264Sps = 7;
constexpr int kH264Pps = 8;
constexpr int kHevcVps = 32;
constexpr int kHevcSps = 33;
constexpr int kHevcPps = 34;

// The bytes of the avcC and hvcC records that end with the size of a unit's length.
constexpr int kAvcLengthByte = 4;
constexpr int kHevcLengthByte = 21;

// The size of the length before each unit, or 0 if start codes divide them.
int length_size(const AVCodecParameters& codec) {
  const int at = codec.codec_id == AV_CODEC_ID_H264 ? kAvcLengthByte : kHevcLengthByte;
  return codec.extradata_size > at && codec.extradata[0] == 1 ? (codec.extradata[at] & 3) + 1 : 0;
}

// Calls `visit(type, rest)`, where `rest` runs from after the unit's first byte to the packet's
// end.
template <class Visit>
void for_each_unit(const AVCodecParameters& codec, const AVPacket& packet, const Visit& visit) {
  const std::span<const uint8_t> data(packet.data, packet.size);
  const auto visit_at = [&](int64_t at) {
    visit(codec.codec_id == AV_CODEC_ID_H264 ? data[at] & 31 : data[at] >> 1 & 63,
          data.subspan(at + 1));
  };
  if (const int prefix = length_size(codec); prefix != 0) {
    for (int64_t at = 0; at + prefix < packet.size;) {
      int64_t length = 0;
      for (int i = 0; i < prefix; ++i) length = length << 8 | data[at++];
      visit_at(at);
      at += length;
    }
    return;
  }
  for (int at = 3; at < packet.size; ++at) {
    if (data[at - 1] == 1 && data[at - 2] == 0 && data[at - 3] == 0) visit_at(at);
  }
}

// The header of a picture's first slice starts with the bit 1, and then the slice's type as an
// exponential Golomb code.
bool starts_predicted_picture(std::span<const uint8_t> header) {
  constexpr int kIntra = 2;
  if (header.empty() || header[0] < 0x80) return false;
  const auto bits = static_cast<uint8_t>(header[0] << 1);
  const int length = 2 * std::countl_zero(bits) + 1;
  return length > 7 || ((bits >> (8 - length)) - 1) % 5 != kIntra;
}

}  // namespace

bool has_parameter_sets(const AVCodecParameters& codec, const AVPacket& packet) {
  if (codec.codec_id != AV_CODEC_ID_H264 && codec.codec_id != AV_CODEC_ID_HEVC) return false;
  std::bitset<64> types;
  for_each_unit(codec, packet, [&](int type, auto) { types.set(type); });
  if (codec.codec_id == AV_CODEC_ID_H264) return types[kH264Sps] || types[kH264Pps];
  return types[kHevcVps] || types[kHevcSps] || types[kHevcPps];
}

bool refreshes_gradually(const AVCodecParameters& codec, const AVPacket& key) {
  if (codec.codec_id != AV_CODEC_ID_H264) return false;
  std::optional<bool> is_predicted;  // Its first field; the second may be predicted from that.
  for_each_unit(codec, key, [&](int type, std::span<const uint8_t> rest) {
    if (is_predicted || (type != kH264Slice && type != kH264Idr)) return;
    is_predicted = starts_predicted_picture(rest);
  });
  return is_predicted.value_or(false);
}

bool can_skip_unreferenced(const AVCodecParameters& codec) {
  if (codec.codec_id != AV_CODEC_ID_HEVC) {
    return codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_MPEG2VIDEO;
  }
  return length_size(codec) != 0 && (codec.extradata[kHevcLengthByte] >> 3 & 7) == 1;
}

}  // namespace feedline::media
