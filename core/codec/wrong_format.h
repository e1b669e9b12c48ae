// Names the files that reach a decoder which cannot read them, and says what to do about them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "codec/image_header.h"

namespace feedline {

enum class Medium : uint8_t { kImage, kAudio };

// Whether it is AAC or the like, or a container that may hold sound.
bool is_audio_for_media_module(FileBytes file);

// Such as "the file is a DICOM image, which is not supported; convert it ...". It is empty for
// content that is not known, and for the formats that the decoder of `wanted` does read.
std::optional<std::string> explain_wrong_format(FileBytes file, Medium wanted);

}  // namespace feedline
