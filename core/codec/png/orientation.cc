#include "codec/png/orientation.h"

#include <png.h>
#include <zlib.h>

#include <charconv>
#include <memory>
#include <new>
#include <string>

#include "codec/bytes.h"
#include "codec/orientation.h"

namespace feedline::png {
namespace {

using namespace std::string_view_literals;

constexpr size_t kMostTextBytes = 1 << 20;  // Once inflated, as in Pillow.

struct Chunk {
  std::string_view type;
  std::string_view content;
};

std::string_view after(char separator, std::string_view text) {
  const size_t at = text.find(separator);
  return at == std::string_view::npos ? "" : text.substr(at + 1);
}

std::string inflated(std::string_view packed) {
  const auto text = std::make_unique_for_overwrite<uint8_t[]>(kMostTextBytes);
  uLongf size = kMostTextBytes;
  const int result = uncompress(text.get(), &size, as_bytes(packed).data(), packed.size());
  if (result == Z_MEM_ERROR) throw std::bad_alloc();
  if (result != Z_OK) return {};
  return {text.get(), text.get() + size};
}

// What follows the keyword of a text chunk. Empty if it is damaged.
std::string text_of(const Chunk& chunk) {
  const std::string_view rest = after('\0', chunk.content);
  if (chunk.type == "tEXt" || rest.size() < 2) return std::string(rest);
  if (chunk.type == "zTXt") return inflated(rest.substr(1));
  // A flag and a method of compression, a language and a translated keyword come first.
  const std::string_view text = after('\0', after('\0', rest.substr(2)));
  return rest[0] != 0 ? inflated(text) : std::string(text);
}

// Three lines of preamble, then lines of hexadecimal digits.
std::string raw_profile(std::string_view text) {
  std::string digits(after('\n', after('\n', after('\n', text))));
  std::erase_if(digits, [](char letter) { return letter <= ' '; });
  std::string bytes;
  for (size_t at = 0; at + 1 < digits.size(); at += 2) {
    uint8_t byte = 0;
    std::from_chars(&digits[at], &digits[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

Orientation find_orientation(FileBytes chunks) {
  constexpr size_t kFraming = 12;  // Length, type and checksum.
  std::string_view exif;
  Chunk profile;
  Chunk xmp;
  while (chunks.size() >= kFraming) {
    const size_t length = png_get_uint_32(chunks.data());
    const std::string_view type = as_text(chunks.subspan(4, 4));
    if (length > chunks.size() - kFraming || type == "IEND") break;
    const Chunk chunk = {type, as_text(chunks.subspan(8, length))};
    if (type == "eXIf") exif = chunk.content;
    if (type == "tEXt" && chunk.content.starts_with("exif\0"sv)) exif = after('\0', chunk.content);
    if (type == "tEXt" || type == "zTXt" || type == "iTXt") {
      if (chunk.content.starts_with("Raw profile type exif\0"sv)) profile = chunk;
      if (chunk.content.starts_with("XML:com.adobe.xmp\0"sv)) xmp = chunk;
    }
    chunks = chunks.subspan(kFraming + length);
  }
  return read_orientation(as_bytes(exif.empty() ? raw_profile(text_of(profile)) : exif),
                          as_bytes(text_of(xmp)));
}

}  // namespace feedline::png
