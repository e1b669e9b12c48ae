// Reads AVIF files through libavif, as Pillow does.
#include <avif/avif.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/error.h"
#include "codec/image.h"
#include "images.h"

namespace feedline::media {
namespace {

using Decoder = std::unique_ptr<avifDecoder, decltype(&avifDecoderDestroy)>;

void check(avifResult result) {
  if (result == AVIF_RESULT_OK) return;
  if (result == AVIF_RESULT_OUT_OF_MEMORY && errno == ENOMEM) throw std::bad_alloc();
  fail(Status::kBadData, "cannot decode the AVIF: ", avifResultToString(result));
}

Decoder parse(FileBytes file) {
  Decoder decoder(avifDecoderCreate(), avifDecoderDestroy);
  if (!decoder) throw std::bad_alloc();
  decoder->ignoreExif = decoder->ignoreXMP = AVIF_TRUE;
  decoder->imageSizeLimit = kMaxImagePixels;
  // Many encoders have left out or miswritten these boxes.
  decoder->strictFlags &= ~(AVIF_STRICT_CLAP_VALID | AVIF_STRICT_PIXI_REQUIRED);
  check(avifDecoderSetIOMemory(decoder.get(), file.data(), file.size()));
  check(avifDecoderParse(decoder.get()));
  return decoder;
}

// The image is turned counterclockwise first, and mirrored after that.
Orientation orientation_of(const avifImage& image) {
  const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle : 0;
  Orientation orientation = {
      .mirror_x = turns == 1 || turns == 2, .mirror_y = turns >= 2, .transpose = turns % 2 == 1};
  if ((image.transformFlags & AVIF_TRANSFORM_IMIR) != 0) {
    const bool swaps_top_and_bottom = image.imir.axis == 0;
    (swaps_top_and_bottom != orientation.transpose ? orientation.mirror_y : orientation.mirror_x) ^=
        true;
  }
  return orientation;
}

ImageHeader header_of(const avifDecoder& decoder) {
  return {.width = decoder.image->width,
          .height = decoder.image->height,
          .model = decoder.alphaPresent != 0 ? ColorModel::kRgba : ColorModel::kRgb,
          .orientation = orientation_of(*decoder.image)};
}

struct LumaShares {
  float red;
  float blue;
};

// Empty unless `convert_limited_range` serves the image.
std::optional<LumaShares> shares_of(const avifImage& image) {
  if (image.yuvRange != AVIF_RANGE_LIMITED || image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ||
      image.alphaPremultiplied != 0) {
    return std::nullopt;
  }
  switch (image.matrixCoefficients) {
    case AVIF_MATRIX_COEFFICIENTS_BT709:
      return LumaShares{0.2126F, 0.0722F};
    case AVIF_MATRIX_COEFFICIENTS_BT2020_NCL:
      return LumaShares{0.2627F, 0.0593F};
    case AVIF_MATRIX_COEFFICIENTS_UNSPECIFIED:
    case AVIF_MATRIX_COEFFICIENTS_BT470BG:
    case AVIF_MATRIX_COEFFICIENTS_BT601:
      return LumaShares{0.299F, 0.114F};
    default:
      return std::nullopt;
  }
}

// This is ours because Pillow's libavif converts through libyuv, which first cuts the planes to 8
// bits and caps Cb's factor in blue at 2. That moves blue by up to 7 levels from libavif's own.
void convert_limited_range(const avifImage& image, LumaShares shares, int channels, uint8_t* out) {
  avifPixelFormatInfo format;
  avifGetPixelFormatInfo(image.yuvFormat, &format);
  const auto value = [&](int plane, uint32_t y, uint32_t x) {
    const uint8_t* row = image.yuvPlanes[plane] + size_t{y} * image.yuvRowBytes[plane];
    return image.depth == 8 ? row[x]
                            : reinterpret_cast<const uint16_t*>(row)[x] >> (image.depth - 8);
  };
  // The chroma row or column of a pixel, and the nearer of its neighbours.
  const auto around = [](uint32_t pixel, int shift, uint32_t size) {
    const uint32_t other = pixel % 2 == 0 ? std::max(pixel, 1U) - 1 : std::min(pixel + 1, size - 1);
    return std::pair(pixel >> shift, shift == 0 ? pixel : other >> shift);
  };
  const float cr_in_red = 2 * (1 - shares.red) * 255 / 224;
  const float cb_in_blue = 2 * (1 - shares.blue) * 255 / 224;
  const float green = 1 - shares.red - shares.blue;
  const float cr_in_green = -cr_in_red * shares.red / green;
  const float cb_in_green = -cb_in_blue * shares.blue / green;
  const auto level = [](float exact) {
    return static_cast<uint8_t>(std::clamp(exact + 0.5F, 0.0F, 255.0F));
  };
  for (uint32_t y = 0; y < image.height; ++y) {
    const auto rows = around(y, format.chromaShiftY, image.height);
    for (uint32_t x = 0; x < image.width; ++x, out += channels) {
      const auto columns = around(x, format.chromaShiftX, image.width);
      const auto chroma = [&](int plane) {
        const auto along = [&](uint32_t row) {
          return 3 * value(plane, row, columns.first) + value(plane, row, columns.second);
        };
        return static_cast<float>(((3 * along(rows.first) + along(rows.second) + 8) >> 4) - 128);
      };
      const float luma = static_cast<float>(value(AVIF_CHAN_Y, y, x) - 16) * (255.0F / 219);
      const float cb = chroma(AVIF_CHAN_U);
      const float cr = chroma(AVIF_CHAN_V);
      out[0] = level(luma + cr_in_red * cr);
      out[1] = level(luma + cb_in_green * cb + cr_in_green * cr);
      out[2] = level(luma + 2 * cb);
    }
  }
}

}  // namespace

ImageHeader peek_avif(FileBytes file) { return header_of(*parse(file)); }

Omission decode_avif(FileBytes file, std::span<uint8_t> pixels) {
  const Decoder decoder = parse(file);
  const ImageHeader header = header_of(*decoder);
  check(avifDecoderNextImage(decoder.get()));
  if (decoder->image->width != header.width || decoder->image->height != header.height) {
    fail(Status::kBadData, "cannot decode the AVIF: its size is not that of its header");
  }
  avifRGBImage rgb;
  avifRGBImageSetDefaults(&rgb, decoder->image);
  rgb.depth = 8;
  rgb.format = header.model == ColorModel::kRgba ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.pixels = pixels.data();
  rgb.rowBytes = header.width * channel_count(header.model);
  const std::optional<LumaShares> shares = shares_of(*decoder->image);
  if (!shares || header.model == ColorModel::kRgba) check(avifImageYUVToRGB(decoder->image, &rgb));
  if (shares)
    convert_limited_range(*decoder->image, *shares, channel_count(header.model), rgb.pixels);
  return decoder->imageCount > 1 ? Omission::kLaterImages : Omission::kNone;
}

}  // namespace feedline::media
