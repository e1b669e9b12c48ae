#include "codec/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "codec/bytes.h"
#include "codec/orientation.h"

namespace feedline::webp {
namespace {

// The chunks of a file. Nothing is allocated for its pixels.
class Container {
 public:
  explicit Container(FileBytes file) {
    const WebPData data = {file.data(), file.size()};
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    demuxer_.reset(WebPDemuxPartial(&data, &state));
    WebPBitstreamFeatures features;
    if (state != WEBP_DEMUX_DONE || !demuxer_ ||
        WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK ||
        WebPDemuxGetFrame(demuxer_.get(), 1, &first_frame_) == 0) {
      fail(Status::kBadData, "cannot decode the WebP: the file is truncated or damaged");
    }
    header_ = {.width = WebPDemuxGetI(demuxer_.get(), WEBP_FF_CANVAS_WIDTH),
               .height = WebPDemuxGetI(demuxer_.get(), WEBP_FF_CANVAS_HEIGHT),
               .model = features.has_alpha != 0 ? ColorModel::kRgba : ColorModel::kRgb,
               .orientation = read_orientation(chunk("EXIF"), chunk("XMP "))};
  }

  const ImageHeader& header() const { return header_; }
  // libwebp has checked that it lies within the canvas.
  const WebPIterator& first_frame() const { return first_frame_; }

 private:
  FileBytes chunk(const char* name) const {
    WebPChunkIterator found;
    if (WebPDemuxGetChunk(demuxer_.get(), name, 1, &found) == 0) return {};
    return {found.chunk.bytes, found.chunk.size};
  }

  std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer_{nullptr, WebPDemuxDelete};
  WebPIterator first_frame_ = {};
  ImageHeader header_;
};

}  // namespace

bool matches(FileBytes file) {
  return starts_with(file, "RIFF") && file.size() >= 12 && starts_with(file.subspan(8), "WEBP");
}

ImageHeader peek(FileBytes file) { return Container(file).header(); }

Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& /*palette*/) {
  const Container container(file);
  const ImageHeader& header = container.header();
  const WebPIterator& frame = container.first_frame();
  if (frame.width != header.width || frame.height != header.height) std::ranges::fill(pixels, 0);
  const int channels = channel_count(header.model);
  const std::span<uint8_t> place =
      pixels.subspan((frame.y_offset * header.width + frame.x_offset) * channels);

  WebPDecoderConfig config;
  WebPInitDecoderConfig(&config);
  config.output.colorspace = channels == 4 ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {place.data(), static_cast<int>(header.width * channels), place.size()};
  // Its statuses cannot be told apart: damaged alpha gives that for a lack of memory.
  if (WebPDecode(frame.fragment.bytes, frame.fragment.size, &config) != VP8_STATUS_OK) {
    fail(Status::kBadData, "cannot decode the WebP: its pixels are truncated or damaged");
  }
  return frame.num_frames > 1 ? Omission::kLaterImages : Omission::kNone;
}

}  // namespace feedline::webp
