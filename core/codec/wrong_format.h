// Names the files that reach a decoder which cannot read them, and says what to do about them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "codec/image_header.h"

namespace feedline {

enum class Medium : uint8_t { kImage, kAudio };

// Such as "the file is a HEIC image, which is not supported; convert it ...". It is empty for
// content that is not known, and for the formats that the decoder of `wanted` does read.
std::optional<std::string> explain_wrong_format(FileBytes file, Medium wanted);

}  // namespace feedline
