#include "nal_units.h"

#include <bitset>

namespace feedline::media {
namespace {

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

std::bitset<64> unit_types(const AVCodecParameters& codec, const AVPacket& packet) {
  std::bitset<64> types;
  const uint8_t* data = packet.data;
  const auto add = [&](uint8_t header) {
    types.set(codec.codec_id == AV_CODEC_ID_H264 ? header & 31 : header >> 1 & 63);
  };
  if (const int prefix = length_size(codec); prefix != 0) {
    for (int64_t at = 0; at + prefix < packet.size;) {
      int64_t length = 0;
      for (int i = 0; i < prefix; ++i) length = length << 8 | data[at++];
      add(data[at]);
      at += length;
    }
    return types;
  }
  for (int at = 3; at < packet.size; ++at) {
    if (data[at - 1] == 1 && data[at - 2] == 0 && data[at - 3] == 0) add(data[at]);
  }
  return types;
}

}  // namespace

bool has_parameter_sets(const AVCodecParameters& codec, const AVPacket& packet) {
  if (codec.codec_id != AV_CODEC_ID_H264 && codec.codec_id != AV_CODEC_ID_HEVC) return false;
  const std::bitset<64> types = unit_types(codec, packet);
  if (codec.codec_id == AV_CODEC_ID_H264) return types[kH264Sps] || types[kH264Pps];
  return types[kHevcVps] || types[kHevcSps] || types[kHevcPps];
}

bool needs_earlier_key(const AVCodecParameters& codec, const AVPacket& key) {
  return codec.codec_id == AV_CODEC_ID_H264 && !unit_types(codec, key)[kH264Idr];
}

bool can_skip_unreferenced(const AVCodecParameters& codec) {
  if (codec.codec_id != AV_CODEC_ID_HEVC) {
    return codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_MPEG2VIDEO;
  }
  return length_size(codec) != 0 && (codec.extradata[kHevcLengthByte] >> 3 & 7) == 1;
}

}  // namespace feedline::media
