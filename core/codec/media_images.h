// What the media module does for images: AVIF, HEIC and JPEG 2000.
#pragma once

#include "base/module.h"
#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline {

struct MediaImageHooks {
  static constexpr HooksName kName = {"media", "fdl_media_image_hooks"};

  struct Codec {
    ImageHeader (*peek)(FileBytes file);
    // Writes packed rows as the header describes them.
    Omission (*decode)(FileBytes file, std::span<uint8_t> pixels);
  };

  Codec avif;
  Codec heic;
  Codec jpeg2000;
};

// These need no module.
bool is_avif(FileBytes file);
bool is_heic(FileBytes file);
bool is_jpeg2000(FileBytes file);

}  // namespace feedline
