#include "codec/audio/ogg_links.h"

#include <ogg/ogg.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <string_view>

#include "codec/audio/tags.h"
#include "codec/bytes.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPageStart = "OggS\0"sv;
constexpr size_t kFixedHeader = 27;  // Its last byte is the number of the lengths that follow it.
constexpr size_t kFlagsAt = 5;
constexpr size_t kGranuleAt = 6;
constexpr uint8_t kBeginsStream = 2;
constexpr uint8_t kEndsStream = 4;

// It is more than `page.size()` if the page is cut short.
size_t size_of_page(FileBytes page) {
  if (page.size() < kFixedHeader) return kFixedHeader;
  const size_t header = kFixedHeader + page[kFixedHeader - 1];
  if (page.size() < header) return header;
  return std::accumulate(page.begin() + kFixedHeader, page.begin() + header, header);
}

// libogg can only write a checksum, so it is given a copy of the header.
bool has_right_checksum(FileBytes page) {
  const FileBytes header = page.first(kFixedHeader + page[kFixedHeader - 1]);
  const FileBytes body = page.subspan(header.size());
  std::array<uint8_t, kFixedHeader + UINT8_MAX> copy = {};
  std::ranges::copy(header, copy.begin());
  ogg_page parts = {copy.data(), std::ssize(header), const_cast<uint8_t*>(body.data()),
                    std::ssize(body)};
  ogg_page_checksum_set(&parts);
  return std::equal(header.begin(), header.end(), copy.begin());
}

}  // namespace

// A link starts with the first pages of its streams.
OggLinks find_ogg_links(FileBytes file) {
  const auto next_page = [&](size_t from) {
    return std::min(as_text(file).find(kPageStart, from), file.size());
  };
  OggLinks found;
  size_t link = 0;
  bool previous_began = false;
  std::array<int64_t, 3> granules = {};
  for (size_t at = 0; at < file.size();) {
    const FileBytes rest = file.subspan(at);
    const size_t size = size_of_page(rest);
    if (size > rest.size() || !has_right_checksum(rest.first(size))) {
      found.omission = size > rest.size() ? Omission::kMissingAudio : Omission::kDamagedAudio;
      at = next_page(at + 1);
      continue;
    }
    const bool begins = (rest[kFlagsAt] & kBeginsStream) != 0;
    if (begins && previous_began) found.omission = Omission::kOtherStreams;
    if (begins && !previous_began && at > 0) {
      found.links.push_back(file.subspan(link, at - link));
      link = at;
    }
    previous_began = begins;
    int64_t granule = 0;  // The frames up to the page's end. Ogg is little-endian, as we are.
    std::memcpy(&granule, &rest[kGranuleAt], sizeof granule);
    if (granule >= 0) granules = {granules[1], granules[2], granule};
    const size_t end = at + size;
    at = next_page(end);
    if ((rest[kFlagsAt] & kEndsStream) == 0 && !is_tag_or_padding(file.subspan(end, at - end))) {
      found.omission = Omission::kDamagedAudio;
    }
  }
  found.links.push_back(file.subspan(link));
  found.frames_in_last_pages = std::max<int64_t>(granules[2] - granules[0], 0);
  return found;
}

}  // namespace feedline
