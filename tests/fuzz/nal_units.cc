// The packets of H.264 and HEVC. An input is a byte for the codec, a byte for the header's size,
// the header and a packet.
#include "../../modules/media/nal_units.h"

#include <cstring>

#include "target.h"

namespace feedline::media {
namespace {

PacketPtr packet_of(const void* data, size_t size) {
  PacketPtr packet = new_packet();
  packet->data = static_cast<uint8_t*>(const_cast<void*>(data));
  packet->size = static_cast<int>(size);
  return packet;
}

ParametersPtr parameters_of(bool is_hevc, std::string_view header) {
  ParametersPtr codec(avcodec_parameters_alloc());
  codec->codec_id = is_hevc ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264;
  codec->extradata =
      static_cast<uint8_t*>(av_mallocz(header.size() + AV_INPUT_BUFFER_PADDING_SIZE));
  codec->extradata_size =
      static_cast<int>(header.copy(reinterpret_cast<char*>(codec->extradata), header.size()));
  return codec;
}

}  // namespace
}  // namespace feedline::media

void feedline::check(std::string_view input) {
  using namespace media;
  av_log_set_level(AV_LOG_QUIET);
  if (input.size() < 2) return;
  const bool is_hevc = input[0] % 2 != 0;
  const std::string_view header = input.substr(2, static_cast<uint8_t>(input[1]));
  const std::string_view bytes = input.substr(2 + header.size());
  const ParametersPtr codec = parameters_of(is_hevc, header);
  const PacketPtr packet = packet_of(bytes.data(), bytes.size());

  refreshes_gradually(*codec, *packet);
  const bool has_sets = has_parameter_sets(*codec, *packet);
  expect(!has_sets || !is_disposable(*codec, *packet), "parameter sets are never passed over");
  accepts({Status::kBadData}, [&] { header_with_start_codes(*codec); });
  std::vector<uint8_t> units;
  if (!accepts({Status::kBadData}, [&] { append_with_start_codes(*codec, *packet, units); }))
    return;
  expect(!has_sets || has_parameter_sets(*parameters_of(is_hevc, ""),
                                         *packet_of(units.data(), units.size())),
         "the units are still there after start codes");
}
