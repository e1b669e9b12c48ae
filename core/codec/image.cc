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
#include "codec/media_images.h"
#include "codec/media_module.h"
#include "codec/png/host.h"
#include "codec/pnm.h"
#include "codec/tiff.h"
#include "codec/webp.h"
#include "codec/wrong_format.h"

namespace feedline {
namespace {

struct Format {
  const char* name;
  bool (*matches)(FileBytes file);
  ImageHeader (*peek)(FileBytes file);
  // Writes packed rows as the header describes them, with 16-bit samples in native byte order.
  Omission (*decode)(FileBytes file, std::span<uint8_t> pixels, Palette& palette);

  // Only a format whose functions above throw TruncatedImage needs these.
  ImageHeader (*peek_truncated)(FileBytes file) = nullptr;
  void (*decode_truncated)(FileBytes file, std::span<uint8_t> pixels, Palette& palette) = nullptr;
};

const MediaImageHooks& media_hooks() {
  return hooks_for_file<MediaImageHooks>("decoding AVIF, HEIC and JPEG 2000");
}

template <MediaImageHooks::Codec MediaImageHooks::* Member>
constexpr Format format_of_module(const char* name, bool (*matches)(FileBytes file)) {
  return {name, matches, [](FileBytes file) { return (media_hooks().*Member).peek(file); },
          [](FileBytes file, std::span<uint8_t> pixels, Palette&) {
            return (media_hooks().*Member).decode(file, pixels);
          }};
}

constexpr std::array kFormats = {
    Format{"JPEG", jpeg::matches, jpeg::peek,
           [](FileBytes file, std::span<uint8_t> pixels, Palette&) {
             return jpeg::decode(file, pixels);
           },
           jpeg::peek,
           [](FileBytes file, std::span<uint8_t> pixels, Palette&) {
             jpeg::decode_truncated(file, pixels);
           }},
    Format{"PNG", png::matches, png::peek, png::decode, png::peek_truncated, png::decode_truncated},
    Format{"WebP", webp::matches, webp::peek, webp::decode},
    Format{"TIFF", tiff::matches, tiff::peek, tiff::decode},
    Format{"BMP", bmp::matches, bmp::peek, bmp::decode},
    Format{"GIF", gif::matches, gif::peek, gif::decode},
    Format{"PNM", pnm::matches, pnm::peek, pnm::decode},
    format_of_module<&MediaImageHooks::avif>("AVIF", is_avif),
    format_of_module<&MediaImageHooks::heic>("HEIC", is_heic),
    format_of_module<&MediaImageHooks::jpeg2000>("JPEG 2000", is_jpeg2000),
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
  if (const auto cause = explain_wrong_format(file, Medium::kImage)) fail(Status::kBadData, *cause);
  fail(Status::kBadData, "unknown image format, starting with the bytes", first_bytes_in_hex(file),
       kExpected);
}

Omission decode_as_stored(FileBytes file, const DecodeOptions& options, std::span<uint8_t> pixels,
                          Palette& palette) {
  const Format& format = format_of(file);
  try {
    return format.decode(file, pixels, palette);
  } catch (const TruncatedImage&) {
    if (!options.allow_truncated) throw;
  }
  format.decode_truncated(file, pixels, palette);
  return Omission::kMissingPixels;
}

Omission decode_and_convert(FileBytes file, ImageHeader header, const DecodeOptions& options,
                            std::span<uint8_t> out) {
  if (header.codec_narrows && !options.wide) header.bit_depth = 8;
  Palette palette;
  if (!needs_conversion(header, options)) return decode_as_stored(file, options, out, palette);
  const auto size = static_cast<size_t>(header.samples() * (header.bit_depth / 8));
  const auto stored = std::make_unique_for_overwrite<uint8_t[]>(size);
  const Omission omission = decode_as_stored(file, options, {stored.get(), size}, palette);
  convert_pixels({stored.get(), size}, header, palette, options, out);
  return omission;
}

}  // namespace

ImageHeader peek_image(FileBytes file, const DecodeOptions& options) {
  const Format& format = format_of(file);
  try {
    return format.peek(file);
  } catch (const TruncatedImage&) {
    if (!options.allow_truncated) throw;
  }
  return format.peek_truncated(file);
}

const char* image_format_name(FileBytes file) { return format_of(file).name; }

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

Omission decode_image(FileBytes file, const ImageHeader& header, const DecodeOptions& options,
                      std::span<uint8_t> out) {
  const Omission omission = decode_and_convert(file, header, options, out);
  // Masks and depth maps often use only the low end of their 16 bits.
  const bool emptied = header.bit_depth == 16 && !options.wide &&
                       std::ranges::all_of(out, [](uint8_t value) { return value == 0; });
  return omission == Omission::kNone && emptied ? Omission::kLowBytes : omission;
}

}  // namespace feedline
