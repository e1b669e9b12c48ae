// What FFmpeg would say of a frame, without decoding it.
//
// A frame's matrix and range come partly from the container and partly from the stream, by a rule
// for each codec. NVDEC's parser does not tell enough to follow those rules, so FFmpeg is asked.
#pragma once

#include "../ffmpeg.h"

namespace feedline::media {

struct FrameHeader {
  FramePtr frame;  // Its size, pixel format and colors. It has no pixels.
  int profile;
};

// For a key packet of H.264, HEVC, VP9 or AV1. Fails if that and the container's header do not say.
FrameHeader read_frame_header(const AVCodecParameters& codec, const AVPacket& key);

}  // namespace feedline::media
