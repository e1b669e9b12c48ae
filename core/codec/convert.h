// Turns a codec's pixels into the requested channels, depth and orientation.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image.h"

namespace feedline {

// False when the codec's own pixels already are the result.
bool needs_conversion(const ImageHeader& header, const DecodeOptions& options);

// `stored` holds packed rows as `header` describes them, and is overwritten.
void convert_pixels(std::span<uint8_t> stored, const ImageHeader& header, const Palette& palette,
                    const DecodeOptions& options, std::span<uint8_t> out);

}  // namespace feedline
