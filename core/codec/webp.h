// Reads WebP files through libwebp.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline::webp {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Writes the pixels that peek describes: of an animation, the first frame on a blank canvas.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::webp
