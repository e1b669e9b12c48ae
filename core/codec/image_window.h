// Decodes a window of an image file on the host.
#pragma once

#include "codec/image.h"
#include "data/rect.h"

namespace feedline {

// The stored pixels that make up a window of the upright image.
Rect stored_window(const ImageHeader& header, const DecodeOptions& options, Rect upright);

// Fills `out` with the packed window, which is not empty, of what decode_image gives. It accepts
// and refuses the same files, wherever their damage lies.
Omission decode_window(FileBytes file, const ImageHeader& header, const DecodeOptions& options,
                       const Rect& window, std::span<uint8_t> out);

}  // namespace feedline
