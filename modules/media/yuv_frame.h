// FFmpeg's frames in the core's terms.
#pragma once

#include "codec/yuv.h"
#include "ffmpeg.h"

namespace feedline::media {

// It points into the frame. Fails for a pixel format or a matrix that YuvFrame cannot describe.
YuvFrame yuv_frame_of(const AVFrame& frame);

inline bool is_hdr(const AVFrame& frame) {
  return frame.color_trc == AVCOL_TRC_SMPTE2084 || frame.color_trc == AVCOL_TRC_ARIB_STD_B67;
}

}  // namespace feedline::media
