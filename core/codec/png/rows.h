// Turns a PNG's inflated rows into pixels on the host. This is our own code because libpng
// unfilters only what it has inflated itself, with zlib.
#pragma once

#include <cstdint>
#include <span>

#include "codec/png/raster.h"

namespace feedline::png {

// This many bytes after the last row must be readable.
inline constexpr int64_t kRowsPadding = 8;

// Unfilters `rows` in place, and writes packed pixels with 8 bits a sample, or 16 in native byte
// order. Returns false if a row names a filter that does not exist.
bool rows_to_pixels(const Raster& raster, uint8_t* rows, std::span<uint8_t> pixels);

}  // namespace feedline::png
