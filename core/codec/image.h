// Decodes an image file of any supported format on the host.
#pragma once

#include <cstdint>
#include <span>

#include "codec/image_header.h"
#include "codec/omission.h"

namespace feedline {

// Larger images are refused from their header. Pillow draws the line at the same place.
inline constexpr int64_t kMaxImagePixels = 178'956'970;

struct DecodeOptions {
  OutputType type = OutputType::kRgb;
  bool adjust_orientation = true;
  // Writes 16-bit samples, with 8-bit values widened unchanged. Only for kAnyData. Without it,
  // 16-bit values lose their low byte.
  bool wide = false;
  // Fills in what a JPEG or PNG lacks at its end, as Pillow does under LOAD_TRUNCATED_IMAGES.
  bool allow_truncated = false;

  Orientation orientation_of(const ImageHeader& header) const {
    return adjust_orientation ? header.orientation : Orientation{};
  }
};

struct DecodedShape {
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;

  int64_t samples() const { return height * width * channels; }
};

// Detects the format from the content and reads its header. Like the functions below, it fails
// with Status::kBadData and the cause.
ImageHeader peek_image(FileBytes file, const DecodeOptions& options = {});

// Such as "PNG".
const char* image_format_name(FileBytes file);

// The shape that decode_image writes. Fails for an image of more than kMaxImagePixels.
DecodedShape decoded_shape(const ImageHeader& header, const DecodeOptions& options);

// Fills `out` with packed HWC samples. `header` is peek_image's result for the same file.
Omission decode_image(FileBytes file, const ImageHeader& header, const DecodeOptions& options,
                      std::span<uint8_t> out);

}  // namespace feedline
