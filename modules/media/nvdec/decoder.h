// Decoding clips on NVDEC, with the driver's parser.
//
// FFmpeg can drive NVDEC too, but it creates a decoder for every clip, and does not ask whether a
// picture was damaged.
#pragma once

#include "codec/video.h"

namespace feedline::media {

bool suits_nvdec(const EncodedClip& encoded, bool is_asked_for);

std::unique_ptr<NvdecDecoder> make_nvdec_decoder();

}  // namespace feedline::media
