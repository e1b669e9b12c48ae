#include "yuv_frame.h"

#include <string_view>

namespace feedline::media {
namespace {

ColorMatrix matrix_of(const AVFrame& frame) {
  switch (frame.colorspace) {
    case AVCOL_SPC_BT709:
      return ColorMatrix::kBt709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
      return ColorMatrix::kBt2020;
    case AVCOL_SPC_SMPTE240M:
      return ColorMatrix::kSmpte240;
    case AVCOL_SPC_FCC:
      return ColorMatrix::kFcc;
    default:
      if (frame.colorspace <= AVCOL_SPC_SMPTE170M) return ColorMatrix::kBt601;
      fail(Status::kBadData, "the video's color matrix, number ", frame.colorspace,
           ", is not supported; convert it to BT.709");
  }
}

}  // namespace

YuvFrame yuv_frame_of(const AVFrame& frame) {
  constexpr uint64_t kUnsupported = AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL |
                                    AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_BAYER |
                                    AV_PIX_FMT_FLAG_FLOAT | AV_PIX_FMT_FLAG_XYZ;
  const AVPixFmtDescriptor& format = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const bool is_rgb = (format.flags & AV_PIX_FMT_FLAG_RGB) != 0;
  const bool is_gray = format.nb_components < 3;
  const int depth = format.comp[0].depth;
  YuvFrame yuv = {.height = frame.height,
                  .width = frame.width,
                  .shift_y = format.log2_chroma_h,
                  .shift_x = format.log2_chroma_w,
                  .depth = static_cast<uint8_t>(depth),
                  .is_full_range = frame.color_range == AVCOL_RANGE_JPEG || is_rgb ||
                                   (is_gray && frame.color_range != AVCOL_RANGE_MPEG) ||
                                   std::string_view(format.name).starts_with("yuvj"),
                  .matrix = is_rgb ? ColorMatrix::kRgb : matrix_of(frame)};
  for (int i = 0; i < (is_gray ? 1 : 3); ++i) {
    const AVComponentDescriptor& part = format.comp[i];
    if ((format.flags & kUnsupported) != 0 || part.shift != 0 || part.depth != depth || depth < 8 ||
        depth > 16 || frame.format == AV_PIX_FMT_UYYVYY411) {
      fail(Status::kBadData, "the video's pixel format, ", format.name,
           ", is not supported; convert it, as by 'ffmpeg -i FILE -pix_fmt yuv420p clip.mp4'");
    }
    yuv.planes[i] = {frame.data[part.plane] + part.offset, frame.linesize[part.plane], part.step};
  }
  return yuv;
}

}  // namespace feedline::media
