#include "frame_header.h"

#include <cstring>

#include "../host_decoder.h"

namespace feedline::media {
namespace {

void copy_format(const AVCodecContext& decoder, FrameHeader& header) {
  AVFrame& frame = *header.frame;
  frame.format = decoder.pix_fmt;
  frame.height = decoder.height;
  frame.width = decoder.width;
  frame.colorspace = decoder.colorspace;
  frame.color_range = decoder.color_range;
  frame.color_trc = decoder.color_trc;
  header.profile = decoder.profile;
}

// A decoder asks for a frame's memory once it has read the headers, and stops if it gets none.
void read_up_to_pixels(const AVCodecParameters& codec, const AVPacket& key, FrameHeader& header) {
  const CodecPtr decoder = open_video_decoder(codec);
  decoder->opaque = &header;
  decoder->get_buffer2 = [](AVCodecContext* asking, AVFrame*, int) {
    copy_format(*asking, *static_cast<FrameHeader*>(asking->opaque));
    return AVERROR_EXIT;
  };
  avcodec_send_packet(decoder.get(), &key);
}

// dav1d has memory of its own, but reads a sequence header that it is opened with.
void read_sequence_header(const AVCodecParameters& codec, const AVPacket& key,
                          FrameHeader& header) {
  const CodecPtr decoder = new_decoder(codec);
  av_freep(static_cast<void*>(&decoder->extradata));
  decoder->extradata =
      static_cast<uint8_t*>(allocated(av_mallocz(key.size + size_t{AV_INPUT_BUFFER_PADDING_SIZE})));
  std::memcpy(decoder->extradata, key.data, key.size);
  decoder->extradata_size = key.size;
  decoder->pix_fmt = AV_PIX_FMT_NONE;
  open_decoder(*decoder);
  copy_format(*decoder, header);
}

}  // namespace

FrameHeader read_frame_header(const AVCodecParameters& codec, const AVPacket& key) {
  FrameHeader header = {new_frame(), AV_PROFILE_UNKNOWN};
  if (codec.codec_id == AV_CODEC_ID_AV1) {
    read_sequence_header(codec, key, header);
  } else {
    read_up_to_pixels(codec, key, header);
  }
  if (header.frame->format == AV_PIX_FMT_NONE) {
    fail(Status::kBadData, "the header of a key frame cannot be read");
  }
  return header;
}

}  // namespace feedline::media
