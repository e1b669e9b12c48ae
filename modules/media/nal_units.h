// The little that must be known of H.264 and HEVC packets before they are decoded.
#pragma once

#include "ffmpeg.h"

namespace feedline::media {

// Whether the packet holds parameter sets, which stay in a decoder after it is flushed.
bool has_parameter_sets(const AVCodecParameters& codec, const AVPacket& packet);

// Whether a packet that is marked as a key only begins to refresh the picture, as in H.264's intra
// refresh. Decoding from there does not give the exact frames.
bool refreshes_gradually(const AVCodecParameters& codec, const AVPacket& key);

// Whether a decoder may pass over the frames that are marked as no other's reference. In HEVC the
// mark holds only within one temporal layer.
bool can_skip_unreferenced(const AVCodecParameters& codec);

}  // namespace feedline::media
