#include "heic_decoder.h"

#include <libheif/heif.h>
#include <libheif/heif_plugin.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "codec/image.h"
#include "host_decoder.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
}

namespace feedline::media {
namespace {

using Units = std::vector<uint8_t>;  // NAL units, each after its length in four bytes.
using Image = std::unique_ptr<heif_image, decltype(&heif_image_release)>;

constexpr const char* kName = "feedline";

void require_sound(bool condition) {
  if (!condition) fail(Status::kBadData, "its pixels are damaged");
}

// No exception may pass through libheif.
template <class Task>
heif_error guarded(const Task& task) noexcept {
  try {
    task();
    return {heif_error_Ok, heif_suberror_Unspecified, ""};
  } catch (const std::bad_alloc&) {
    return {heif_error_Memory_allocation_error, heif_suberror_Unspecified, "out of memory"};
  } catch (const std::exception&) {
    return {heif_error_Decoder_plugin_error, heif_suberror_Unspecified, "its pixels are damaged"};
  }
}

// With start codes in place of the lengths, the packet needs no separate header.
PacketPtr packet_of(const Units& units) {
  require_sound(units.size() < INT32_MAX - AV_INPUT_BUFFER_PADDING_SIZE);
  PacketPtr packet = new_packet();
  if (av_new_packet(packet.get(), static_cast<int>(units.size())) < 0) throw std::bad_alloc();
  std::ranges::copy(units, packet->data);
  for (std::span rest(packet->data, units.size()); !rest.empty();) {
    require_sound(rest.size() >= 4);
    const size_t length = AV_RB32(rest.data());
    require_sound(length <= rest.size() - 4);
    AV_WB32(rest.data(), 1);
    rest = rest.subspan(4 + length);
  }
  return packet;
}

FramePtr decode_frame(const Units& units) {
  const ParametersPtr parameters(allocated(avcodec_parameters_alloc()));
  parameters->codec_type = AVMEDIA_TYPE_VIDEO;
  parameters->codec_id = AV_CODEC_ID_HEVC;
  const CodecPtr decoder = open_video_decoder(*parameters);
  decoder->flags |= AV_CODEC_FLAG_UNALIGNED;  // Or a crop on the left would be rounded.
  decoder->max_pixels = kMaxImagePixels;      // libheif does not tell the size to expect.
  check(avcodec_send_packet(decoder.get(), packet_of(units).get()));
  avcodec_send_packet(decoder.get(), nullptr);
  FramePtr frame = new_frame();
  check(avcodec_receive_frame(decoder.get(), frame.get()));
  require_sound(!shows_damage(*decoder, *frame));
  return frame;
}

// libheif goes by these unless the file has colors of its own. An unknown code stays unspecified.
void copy_colors(const AVFrame& frame, heif_image* image) {
  const std::unique_ptr<heif_color_profile_nclx, decltype(&heif_nclx_color_profile_free)> colors(
      allocated(heif_nclx_color_profile_alloc()), heif_nclx_color_profile_free);
  heif_nclx_color_profile_set_color_primaries(colors.get(), frame.color_primaries);
  heif_nclx_color_profile_set_transfer_characteristics(colors.get(), frame.color_trc);
  heif_nclx_color_profile_set_matrix_coefficients(colors.get(), frame.colorspace);
  colors->full_range_flag = frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0;
  heif_image_set_nclx_color_profile(image, colors.get());
}

Image image_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const bool is_gray = format.nb_components < 3;
  // By how many of its sides are halved.
  constexpr std::array kChromas = {heif_chroma_444, heif_chroma_422, heif_chroma_420};
  heif_image* made = nullptr;
  heif_image_create(
      frame.width, frame.height, is_gray ? heif_colorspace_monochrome : heif_colorspace_YCbCr,
      is_gray ? heif_chroma_monochrome : kChromas.at(format.log2_chroma_w + format.log2_chroma_h),
      &made);
  Image image(allocated(made), heif_image_release);
  constexpr std::array kChannels = {heif_channel_Y, heif_channel_Cb, heif_channel_Cr};
  const int depth = format.comp[0].depth;
  for (int plane = 0; plane < (is_gray ? 1 : 3); ++plane) {
    const int width = AV_CEIL_RSHIFT(frame.width, plane == 0 ? 0 : format.log2_chroma_w);
    const int height = AV_CEIL_RSHIFT(frame.height, plane == 0 ? 0 : format.log2_chroma_h);
    const heif_error error = heif_image_add_plane(made, kChannels[plane], width, height, depth);
    if (error.code != heif_error_Ok) throw std::bad_alloc();
    int stride = 0;
    uint8_t* rows = heif_image_get_plane(made, kChannels[plane], &stride);
    av_image_copy_plane(rows, stride, frame.data[plane], frame.linesize[plane],
                        width * format.comp[0].step, height);
  }
  copy_colors(frame, made);
  return image;
}

heif_error new_units(void** units) {
  return guarded([&] { *units = new Units(); });
}

heif_error add_units(void* units, const void* data, size_t size) {
  Units& all = *static_cast<Units*>(units);
  const auto* bytes = static_cast<const uint8_t*>(data);
  return guarded([&] { all.insert(all.end(), bytes, bytes + size); });
}

heif_error decode_units(void* units, heif_image** image) {
  return guarded([&] { *image = image_of(*decode_frame(*static_cast<Units*>(units))).release(); });
}

// The lowest priority leaves it to those who name it.
constexpr heif_decoder_plugin kDecoder = {
    .plugin_api_version = 3,
    .get_plugin_name = [] { return kName; },
    .does_support_format = [](auto format) { return format == heif_compression_HEVC ? 1 : 0; },
    .new_decoder = new_units,
    .free_decoder = [](void* units) { delete static_cast<Units*>(units); },
    .push_data = add_units,
    .decode_image = decode_units,
    .set_strict_decoding = [](void*, int) {},
    .id_name = kName};

}  // namespace

const char* register_hevc_decoder() {
  // Later releases of libheif have another interface for decoders, and keep their own.
  if (LIBHEIF_HAVE_VERSION(1, 20, 0)) return nullptr;
  heif_register_decoder_plugin(&kDecoder);
  return kName;
}

}  // namespace feedline::media
