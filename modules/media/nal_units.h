// The little that must be known of H.264 and HEVC packets before they are decoded.
#pragma once

#include <vector>

#include "ffmpeg.h"

namespace feedline::media {

inline bool has_nal_units(const AVCodecParameters& codec) {
  return codec.codec_id == AV_CODEC_ID_H264 || codec.codec_id == AV_CODEC_ID_HEVC;
}

// Whether the packet holds parameter sets, which stay in a decoder after it is flushed.
bool has_parameter_sets(const AVCodecParameters& codec, const AVPacket& packet);

// Whether a packet that is marked as a key only begins to refresh the picture, as in H.264's intra
// refresh. Decoding from there does not give the exact frames.
bool refreshes_gradually(const AVCodecParameters& codec, const AVPacket& key);

// Whether a decoder may pass over the frames that are marked as no other's reference. In HEVC the
// mark holds only within one temporal layer.
bool can_skip_unreferenced(const AVCodecParameters& codec);

// Whether the packet holds such a frame, and nothing else that a later frame needs.
bool is_disposable(const AVCodecParameters& codec, const AVPacket& packet);

// Appends the packet's units, each after a start code. Fails if their lengths do not add up.
void append_with_start_codes(const AVCodecParameters& codec, const AVPacket& packet,
                             std::vector<uint8_t>& bytes);

// The parameter sets of the container's header, in that form.
std::vector<uint8_t> header_with_start_codes(const AVCodecParameters& codec);

}  // namespace feedline::media
