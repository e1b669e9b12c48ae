#include "codec/image_window.h"

#include <algorithm>
#include <memory>

#include "codec/convert.h"
#include "codec/jpeg/host.h"

namespace feedline {
namespace {

Omission decode_jpeg_window(FileBytes file, ImageHeader header, const DecodeOptions& options,
                            const Rect& window, std::span<uint8_t> out) {
  const Rect part = stored_window(header, options, window);
  if (!needs_conversion(header, options)) return jpeg::decode_part(file, part, out);
  header.height = part.height;
  header.width = part.width;
  const auto size = static_cast<size_t>(part.height * part.width * channel_count(header.model));
  const auto stored = std::make_unique_for_overwrite<uint8_t[]>(size);
  const Omission omission = jpeg::decode_part(file, part, {stored.get(), size});
  convert_pixels({stored.get(), size}, header, {}, options, out);
  return omission;
}

}  // namespace

Rect stored_window(const ImageHeader& header, const DecodeOptions& options, Rect upright) {
  const Orientation orientation = options.orientation_of(header);
  Rect stored = upright;
  if (orientation.transpose) stored = {upright.x, upright.y, upright.width, upright.height};
  if (orientation.mirror_y) stored.y = header.height - stored.y - stored.height;
  if (orientation.mirror_x) stored.x = header.width - stored.x - stored.width;
  return stored;
}

Omission decode_window(FileBytes file, const ImageHeader& header, const DecodeOptions& options,
                       const Rect& window, std::span<uint8_t> out) {
  const DecodedShape shape = decoded_shape(header, options);
  if (window == Rect{0, 0, shape.height, shape.width}) {
    return decode_image(file, header, options, out);
  }
  try {
    if (jpeg::matches(file)) return decode_jpeg_window(file, header, options, window, out);
  } catch (const TruncatedImage&) {
    if (!options.allow_truncated) throw;
  }

  const int64_t pixel_bytes = shape.channels * (options.wide ? 2 : 1);
  const auto size = static_cast<size_t>(shape.height * shape.width * pixel_bytes);
  const auto whole = std::make_unique_for_overwrite<uint8_t[]>(size);
  const Omission omission = decode_image(file, header, options, {whole.get(), size});
  for (int64_t y = 0; y < window.height; ++y) {
    std::copy_n(&whole[((window.y + y) * shape.width + window.x) * pixel_bytes],
                window.width * pixel_bytes, &out[y * window.width * pixel_bytes]);
  }
  return omission;
}

}  // namespace feedline
