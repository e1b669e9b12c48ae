// The tags and the padding that programs put before and after the audio in a file of any format.
#pragma once

#include "codec/image_header.h"

namespace feedline {

// What follows the ID3v2 tags at the start, if there are any.
FileBytes after_id3_tags(FileBytes bytes);

// Whether bytes that a decoder passes over are a tag or zeros, and so are not lost audio.
bool is_tag_or_padding(FileBytes bytes);

}  // namespace feedline
