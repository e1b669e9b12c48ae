// Finds MPEG audio among other bytes. mpg123 does so too, but takes any two headers for audio, and
// so finds some in many a picture.
#pragma once

#include "codec/image_header.h"

namespace feedline {

bool starts_with_mpeg_header(FileBytes bytes);

// The bytes from the first of several frames in a row on. It is empty if there are none.
FileBytes find_mpeg_frames(FileBytes bytes);

}  // namespace feedline
