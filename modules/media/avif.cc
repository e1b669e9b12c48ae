// Reads AVIF files through libavif, as Pillow does.
#include <avif/avif.h>

#include <memory>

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
  check(avifImageYUVToRGB(decoder->image, &rgb));
  return decoder->imageCount > 1 ? Omission::kLaterImages : Omission::kNone;
}

}  // namespace feedline::media
