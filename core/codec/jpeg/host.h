// Reads JPEG files on the host, through libjpeg-turbo.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "codec/image_header.h"
#include "codec/jpeg/frame.h"
#include "codec/omission.h"
#include "data/rect.h"

namespace feedline::jpeg {

bool matches(FileBytes file);

ImageHeader peek(FileBytes file);

// Like peek, and sets `frame` if the CUDA decoder can take the file. Both decoders thus work from
// one parser's view of the headers.
ImageHeader peek_frame(FileBytes file, std::optional<Frame>& frame);

// Fails as `decode` does for a file that ends before its last pixel.
[[noreturn]] void refuse_as_truncated(FileBytes file);

// Writes the pixels that peek describes.
Omission decode(FileBytes file, std::span<uint8_t> pixels);

// Writes a rectangle of them, and refuses the files that `decode` does.
Omission decode_part(FileBytes file, const Rect& part, std::span<uint8_t> pixels);

// Writes Pillow's pixels for a file for which `decode` throws TruncatedImage.
void decode_truncated(FileBytes file, std::span<uint8_t> pixels);

// The property that keeps a file from the CUDA decoders, as in "CMYK JPEG".
const char* kind_for_host(FileBytes file);

}  // namespace feedline::jpeg
