// Finding the blocks of an HEVC frame that no slice has covered.
//
// FFmpeg reports nothing if a slice is missing or ends early, and those blocks then show the frame
// that last had their memory. So each block gets a mark before decoding, which must be gone after.
#pragma once

#include "ffmpeg.h"

namespace feedline::media {

void mark_blocks_of_new_frames(AVCodecContext& decoder);

// The frame is from such a decoder.
bool has_gaps(const AVFrame& frame);

}  // namespace feedline::media
