#include "codec/image.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "codec/bmp.h"
#include "codec/convert.h"
#include "codec/gif.h"
#include "codec/jpeg/host.h"
#include "codec/png.h"
#include "codec/pnm.h"
#include "codec/tiff.h"
#include "codec/webp.h"

namespace feedline {
namespace {

struct Format {
  bool (*matches)(FileBytes file);
  ImageHeader (*peek)(FileBytes file);
  // Writes packed rows as the header describes them, with 16-bit samples in native byte order.
  void (*decode)(FileBytes file, std::span<uint8_t> pixels, Palette& palette);
};

constexpr std::array kFormats = {
    Format{jpeg::matches, jpeg::peek,
           [](FileBytes file, std::span<uint8_t> pixels, Palette&) { jpeg::decode(file, pixels); }},
    Format{png::matches, png::peek, png::decode},
    Format{webp::matches, webp::peek, webp::decode},
    Format{tiff::matches, tiff::peek, tiff::decode},
    Format{bmp::matches, bmp::peek, bmp::decode},
    Format{gif::matches, gif::peek, gif::decode},
    Format{pnm::matches, pnm::peek, pnm::decode},
};

std::string first_bytes_in_hex(FileBytes file) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : file.first(std::min<size_t>(file.size(), 8))) {
    text += {' ', kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text;
}

const Format& format_of(FileBytes file) {
  constexpr std::string_view kExpected = "; expected JPEG, PNG, WebP, TIFF, BMP, GIF or PNM";
  if (file.empty()) fail(Status::kBadData, "the file is empty", kExpected);
  for (const Format& format : kFormats) {
    if (format.matches(file)) return format;
  }
  fail(Status::kBadData, "unknown image format, starting with the bytes", first_bytes_in_hex(file),
       kExpected);
}

}  // namespace

ImageHeader peek_image(FileBytes file) { return format_of(file).peek(file); }

DecodedShape decoded_shape(const ImageHeader& header, const DecodeOptions& options) {
  if (header.width * header.height > kMaxImagePixels) {
    fail(Status::kBadData, "the image is ", header.width, " x ", header.height,
         " pixels; the limit is ", kMaxImagePixels, " pixels");
  }
  DecodedShape shape{.height = header.height, .width = header.width, .channels = 3};
  if (options.orientation_of(header).transpose) std::swap(shape.height, shape.width);
  if (options.type == OutputType::kGray) shape.channels = 1;
  if (options.type == OutputType::kAnyData) shape.channels = channel_count(header.model);
  return shape;
}

void decode_image(FileBytes file, const ImageHeader& header, const DecodeOptions& options,
                  std::span<uint8_t> out) {
  const Format& format = format_of(file);
  ImageHeader decoded = header;
  if (header.codec_narrows && !options.wide) decoded.bit_depth = 8;
  Palette palette;
  if (!needs_conversion(decoded, options)) {
    format.decode(file, out, palette);
    return;
  }
  const auto size = static_cast<size_t>(decoded.samples() * (decoded.bit_depth / 8));
  const auto stored = std::make_unique_for_overwrite<uint8_t[]>(size);
  format.decode(file, {stored.get(), size}, palette);
  convert_pixels({stored.get(), size}, decoded, palette, options, out);
}

}  // namespace feedline
