// Reads GIF files through giflib.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline::gif {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Writes the first frame's indices. The rest of the canvas gets the transparent index, or 0.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::gif
