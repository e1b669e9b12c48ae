#include "codec/audio/tags.h"

#include <algorithm>
#include <array>

#include "codec/bytes.h"

namespace feedline {

FileBytes after_id3_tags(FileBytes bytes) {
  constexpr size_t kHeaderSize = 10;
  constexpr uint8_t kHasFooter = 0x10;
  while (bytes.size() >= kHeaderSize && starts_with(bytes, "ID3") && bytes[3] <= 4) {
    size_t size = 0;
    for (const uint8_t seven_bits : bytes.subspan(6, 4)) size = size << 7 | (seven_bits & 0x7f);
    size += (bytes[5] & kHasFooter) != 0 ? 2 * kHeaderSize : kHeaderSize;
    bytes = bytes.subspan(std::min(size, bytes.size()));
  }
  return bytes;
}

bool is_tag_or_padding(FileBytes bytes) {
  const FileBytes rest(std::ranges::find_if(bytes, std::identity()), bytes.end());
  return rest.empty() ||
         std::ranges::any_of(std::array{"ID3", "TAG", "APETAGEX", "LYRICSBEGIN"},
                             [&](const char* magic) { return starts_with(rest, magic); });
}

}  // namespace feedline
