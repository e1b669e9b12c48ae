// Decoding clips on the cores, with FFmpeg's decoders.
#pragma once

#include "codec/video.h"
#include "ffmpeg.h"

namespace feedline::media {

std::unique_ptr<VideoDecoder> make_host_decoder();

CodecPtr open_video_decoder(const AVCodecParameters& codec);

// For a frame that such a decoder has made.
bool shows_damage(const AVCodecContext& decoder, const AVFrame& frame);

// Replaces a packet's times by its number, which its frame then has as `pts`.
inline void label(AVPacket& packet, int32_t number) {
  packet.pts = number;
  packet.dts = AV_NOPTS_VALUE;
  packet.flags &= ~AV_PKT_FLAG_DISCARD;
}

}  // namespace feedline::media
