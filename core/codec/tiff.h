// Reads TIFF files through libtiff.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline::tiff {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Writes the first page. A 1-bit gray image has a palette of black and white.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::tiff
