// FFmpeg's headers, owners for its objects, and its statuses as errors.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
}

#include <memory>
#include <new>

#include "base/error.h"

namespace feedline::media {

template <auto Free>
struct Freeing {
  template <class T>
  void operator()(T* object) const {
    Free(&object);
  }
};

using PacketPtr = std::unique_ptr<AVPacket, Freeing<av_packet_free>>;
using FramePtr = std::unique_ptr<AVFrame, Freeing<av_frame_free>>;
using CodecPtr = std::unique_ptr<AVCodecContext, Freeing<avcodec_free_context>>;
using ParametersPtr = std::unique_ptr<AVCodecParameters, Freeing<avcodec_parameters_free>>;

template <class T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

inline PacketPtr new_packet() { return PacketPtr(allocated(av_packet_alloc())); }
inline FramePtr new_frame() { return FramePtr(allocated(av_frame_alloc())); }

// Fails for a negative status: the parts, then FFmpeg's words for the cause.
template <class... Parts>
void check(int status, const Parts&... parts) {
  if (status >= 0) return;
  if (status == AVERROR(ENOMEM) && errno == ENOMEM) throw std::bad_alloc();
  char cause[AV_ERROR_MAX_STRING_SIZE] = "";
  av_strerror(status, cause, sizeof(cause));
  fail(Status::kBadData, parts..., " (", cause, ")");
}

// A decoder that is not yet open, and will work on the calling thread alone.
inline CodecPtr new_decoder(const AVCodecParameters& parameters) {
  const AVCodec* codec = avcodec_find_decoder(parameters.codec_id);
  if (codec == nullptr) {
    fail(Status::kBadData, "there is no decoder for its codec, ",
         avcodec_get_name(parameters.codec_id));
  }
  CodecPtr decoder(allocated(avcodec_alloc_context3(codec)));
  check(avcodec_parameters_to_context(decoder.get(), &parameters), "its header is damaged");
  decoder->thread_count = 1;
  return decoder;
}

inline void open_decoder(AVCodecContext& decoder) {
  check(avcodec_open2(&decoder, nullptr, nullptr), "the header of its ",
        avcodec_get_name(decoder.codec_id), " stream is damaged or not supported");
}

}  // namespace feedline::media
