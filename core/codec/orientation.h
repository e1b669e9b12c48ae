// Finds an image's orientation in its EXIF or XMP metadata.
#pragma once

#include "codec/image_header.h"

namespace feedline {

// `exif` is a TIFF structure, with or without the "Exif\0\0" prefix, and wins over the XML in
// `xmp`. Either may be empty. Damaged metadata never fails an image: it counts as upright.
Orientation read_orientation(FileBytes exif, FileBytes xmp);

// The meaning of EXIF's codes 1 to 8. Any other counts as upright.
Orientation exif_orientation(int64_t code);

}  // namespace feedline
