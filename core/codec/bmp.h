// Reads BMP files. The small libraries fall short: stb_image lacks run-length coding and palette
// indices, and Leptonica refuses run-length coding, bit fields and OS/2 headers, and prints.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline::bmp {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Writes the pixels that peek describes. Those that run-length coding passes over have index 0.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::bmp
