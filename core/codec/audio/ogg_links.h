// Splits a chained Ogg file into its links, and checks its pages. libsndfile reads only the first
// link, and passes over damaged pages.
#pragma once

#include <vector>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline {

struct OggLinks {
  std::vector<FileBytes> links;  // Each is an Ogg file of its own.
  Omission omission = Omission::kNone;
  int64_t frames_in_last_pages = 0;  // The last two that end a packet, of a file with one link.
};

// `file` starts with an Ogg page.
OggLinks find_ogg_links(FileBytes file);

}  // namespace feedline
