// Reads PNG files on the host. libpng reads their headers, and judges all that is not plainly
// sound. The rest is inflated by libdeflate, which is several times as fast as libpng's zlib.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"
#include "codec/png/raster.h"

namespace feedline::png {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// What the chunks before the pixels say.
struct Description {
  Raster raster;
  Palette palette;  // That of a 1-bit gray image is black and white.
  bool is_animated = false;
};

Description describe(FileBytes file);

// Writes the pixels that peek describes.
Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

// These serve a file for which the two above throw TruncatedImage. As in Pillow, the rows that it
// lacks are zeros, and so are the pixels of an interlaced file's missing passes.
ImageHeader peek_truncated(FileBytes file);
void decode_truncated(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

}  // namespace feedline::png
