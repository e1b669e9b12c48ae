// The module's image codecs; see MediaImageHooks.
#pragma once

#include "codec/media_images.h"

namespace feedline::media {

ImageHeader peek_avif(FileBytes file);
Omission decode_avif(FileBytes file, std::span<uint8_t> pixels);

ImageHeader peek_heic(FileBytes file);
Omission decode_heic(FileBytes file, std::span<uint8_t> pixels);

ImageHeader peek_jpeg2000(FileBytes file);
Omission decode_jpeg2000(FileBytes file, std::span<uint8_t> pixels);

}  // namespace feedline::media
