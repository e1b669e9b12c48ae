// A decoder of HEVC for libheif, through FFmpeg.
//
// libheif's own, libde265 1.0.15, reports no damage, and leaves in the blocks that it could not
// decode whatever their memory held before.
#pragma once

namespace feedline::media {

// The `decoder_id` for libheif's options. Other users of libheif in the process keep their decoder.
const char* register_hevc_decoder();

}  // namespace feedline::media
