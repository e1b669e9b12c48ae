// Reads PNG files through libpng.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline::png {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Writes the pixels that peek describes. A 1-bit gray image has a palette of black and white.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

// These serve a file for which the two above throw TruncatedImage. As in Pillow, the rows that it
// lacks are zeros, and so are the pixels of an interlaced file's missing passes.
ImageHeader peek_truncated(FileBytes file);
void decode_truncated(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::png
