// The little that must be known of H.264 and HEVC packets before they are decoded.
#pragma once

#include "ffmpeg.h"

namespace feedline::media {

// Whether the packet holds parameter sets, which stay in a decoder after it is flushed.
bool has_parameter_sets(const AVCodecParameters& codec, const AVPacket& packet);

// Whether an H.264 key packet only begins to refresh the picture, or has an open group. Decoding
// then starts at the key packet before it.
bool needs_earlier_key(const AVCodecParameters& codec, const AVPacket& key);

// Whether a decoder may pass over the frames that are marked as no other's reference. In HEVC the
// mark holds only within one temporal layer.
bool can_skip_unreferenced(const AVCodecParameters& codec);

}  // namespace feedline::media
