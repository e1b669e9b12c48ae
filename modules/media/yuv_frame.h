// FFmpeg's frames in the core's terms.
#pragma once

#include "codec/yuv.h"
#include "ffmpeg.h"

namespace feedline::media {

// It points into the frame. Fails for a pixel format or a matrix that YuvFrame cannot describe.
YuvFrame yuv_frame_of(const AVFrame& frame);

}  // namespace feedline::media
