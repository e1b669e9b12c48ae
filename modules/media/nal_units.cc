#include "nal_units.h"

extern "C" {
#include <libavcodec/bsf.h>
}

#include <bit>
#include <bitset>
#include <optional>
#include <span>

namespace feedline::media {
namespace {

constexpr int kH264Slice = 1;  // Of any picture but an IDR.
constexpr int kH264Idr = 5;
constexpr int kH264Sei = 6;
constexpr int kH264Sps = 7;
constexpr int kH264Pps = 8;
constexpr int kH264Delimiter = 9;
constexpr int kH264Filler = 12;
constexpr int kHevcLastUnreferenced = 14;  // The even types up to here are.
constexpr int kHevcVps = 32;
constexpr int kHevcSps = 33;
constexpr int kHevcPps = 34;
constexpr int kHevcDelimiter = 35;
constexpr int kHevcFiller = 38;
constexpr int kHevcLastSei = 40;

// The bytes of the avcC and hvcC records that end with the size of a unit's length.
constexpr int kAvcLengthByte = 4;
constexpr int kHevcLengthByte = 21;

// The size of the length before each unit, or 0 if start codes divide them.
int length_size(const AVCodecParameters& codec) {
  const int at = codec.codec_id == AV_CODEC_ID_H264 ? kAvcLengthByte : kHevcLengthByte;
  return codec.extradata_size > at && codec.extradata[0] == 1 ? (codec.extradata[at] & 3) + 1 : 0;
}

// Calls `visit(type, rest)`, where `rest` runs from the unit's first byte to the packet's end.
template <class Visit>
void for_each_unit(const AVCodecParameters& codec, const AVPacket& packet, const Visit& visit) {
  const std::span<const uint8_t> data(packet.data, packet.size);
  const auto visit_at = [&](int64_t at) {
    visit(codec.codec_id == AV_CODEC_ID_H264 ? data[at] & 31 : data[at] >> 1 & 63,
          data.subspan(at));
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

bool is_disposable_unit(AVCodecID codec, int type, uint8_t first_byte) {
  if (codec == AV_CODEC_ID_H264) {
    const bool is_reference = first_byte >> 5 != 0;
    return (type == kH264Slice && !is_reference) || type == kH264Sei || type == kH264Delimiter ||
           type == kH264Filler;
  }
  return (type <= kHevcLastUnreferenced && type % 2 == 0) || type == kHevcDelimiter ||
         (type >= kHevcFiller && type <= kHevcLastSei);
}

}  // namespace

bool has_parameter_sets(const AVCodecParameters& codec, const AVPacket& packet) {
  if (!has_nal_units(codec)) return false;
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
    is_predicted = starts_predicted_picture(rest.subspan(1));
  });
  return is_predicted.value_or(false);
}

bool can_skip_unreferenced(const AVCodecParameters& codec) {
  if (codec.codec_id != AV_CODEC_ID_HEVC) {
    return codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_MPEG2VIDEO;
  }
  return length_size(codec) != 0 && (codec.extradata[kHevcLengthByte] >> 3 & 7) == 1;
}

bool is_disposable(const AVCodecParameters& codec, const AVPacket& packet) {
  if (!has_nal_units(codec) || !can_skip_unreferenced(codec)) return false;
  bool all_are = true;
  for_each_unit(codec, packet, [&](int type, std::span<const uint8_t> rest) {
    all_are &= is_disposable_unit(codec.codec_id, type, rest[0]);
  });
  return all_are;
}

void append_with_start_codes(const AVCodecParameters& codec, const AVPacket& packet,
                             std::vector<uint8_t>& bytes) {
  const int prefix = length_size(codec);
  const uint8_t* at = packet.data;
  const uint8_t* end = at + packet.size;
  if (prefix == 0) bytes.insert(bytes.end(), at, end);
  while (prefix != 0 && at != end) {
    int64_t length = 0;
    for (int i = 0; i < prefix && at != end; ++i) length = length << 8 | *at++;
    if (length == 0 || length > end - at) fail(Status::kBadData, "a packet's lengths are wrong");
    bytes.insert(bytes.end(), {0, 0, 1});
    bytes.insert(bytes.end(), at, at + length);
    at += length;
  }
}

// The filter could convert the packets too, but it repeats the header's parameter sets at key
// frames, over any that the stream has put in their place.
std::vector<uint8_t> header_with_start_codes(const AVCodecParameters& codec) {
  const char* name = codec.codec_id == AV_CODEC_ID_H264 ? "h264_mp4toannexb" : "hevc_mp4toannexb";
  AVBSFContext* made = nullptr;
  check(av_bsf_list_parse_str(name, &made), "FFmpeg has no filter ", name);
  const std::unique_ptr<AVBSFContext, Freeing<av_bsf_free>> filter(made);
  check(avcodec_parameters_copy(filter->par_in, &codec), "its header is damaged");
  check(av_bsf_init(filter.get()), "its header is damaged");
  const AVCodecParameters& converted = *filter->par_out;
  return {converted.extradata, converted.extradata + converted.extradata_size};
}

}  // namespace feedline::media
