// Reads PBM, PGM and PPM files. The small libraries fall short: stb_image lacks PBM and the plain
// forms, and Leptonica refuses plain PBM without spaces, and prints.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline::pnm {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Writes the samples stretched to their full range. PBM has a palette of black and white.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::pnm
