// Finds the orientation in a PNG's chunks.
#pragma once

#include "codec/image_header.h"

namespace feedline::png {

// `chunks` is the file after its signature. As in Pillow, EXIF comes from an eXIf chunk or else
// from ImageMagick's text, and XMP from text. All may follow the pixels, where libpng would reach
// them only by inflating those.
Orientation find_orientation(FileBytes chunks);

}  // namespace feedline::png
