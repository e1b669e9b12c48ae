#include "codec/image.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "base/error.h"
#include "codec/bytes.h"
#include "codec/convert.h"
#include "codec/jpeg/host.h"
#include "codec/png.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

// A format with no functions is recognised only to be refused by name.
struct Format {
  std::string_view name;
  bool (*matches)(FileBytes file);
  ImageHeader (*peek)(FileBytes file) = nullptr;
  // Writes packed rows as the header describes them, with 16-bit samples in native byte order.
  void (*decode)(FileBytes file, std::span<uint8_t> pixels, Palette& palette) = nullptr;
};

bool is_webp(FileBytes file) {
  return starts_with(file, "RIFF") && file.size() >= 12 && starts_with(file.subspan(8), "WEBP");
}

bool is_tiff(FileBytes file) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view magic) { return starts_with(file, magic); });
}

bool is_bmp(FileBytes file) { return starts_with(file, "BM"); }

bool is_gif(FileBytes file) { return starts_with(file, "GIF87a") || starts_with(file, "GIF89a"); }

bool is_pnm(FileBytes file) {
  return file.size() >= 2 && file[0] == 'P' && file[1] >= '1' && file[1] <= '7';
}

constexpr std::array kFormats = {
    Format{"JPEG", jpeg::matches, jpeg::peek,
           [](FileBytes file, std::span<uint8_t> pixels, Palette&) { jpeg::decode(file, pixels); }},
    Format{"PNG", png::matches, png::peek, png::decode},
    Format{"WebP", is_webp},
    Format{"TIFF", is_tiff},
    Format{"BMP", is_bmp},
    Format{"GIF", is_gif},
    Format{"PNM", is_pnm},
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
  constexpr std::string_view kExpected = "; expected a JPEG or PNG image";
  if (file.empty()) fail(Status::kBadData, "the file is empty", kExpected);
  for (const Format& format : kFormats) {
    if (!format.matches(file)) continue;
    if (format.decode == nullptr) {
      fail(Status::kBadData, "the ", format.name, " format is not supported", kExpected);
    }
    return format;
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
  Palette palette;
  if (!needs_conversion(header, options)) {
    format.decode(file, out, palette);
    return;
  }
  const auto size = static_cast<size_t>(header.width * header.height * channel_count(header.model) *
                                        (header.bit_depth / 8));
  const auto stored = std::make_unique_for_overwrite<uint8_t[]>(size);
  format.decode(file, {stored.get(), size}, palette);
  convert_pixels({stored.get(), size}, header, palette, options, out);
}

}  // namespace feedline
