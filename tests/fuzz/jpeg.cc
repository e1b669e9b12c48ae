// JPEG headers and the CUDA decoder's logic: what it accepts, libjpeg-turbo decodes the same.
#include <algorithm>

#include "codec/bytes.h"
#include "jpeg_emulator.h"
#include "jpeg_support.h"
#include "target.h"

void feedline::check(std::string_view input) {
  constexpr int64_t kMostPixels = 1 << 18;
  const FileBytes file = as_bytes(input);
  const DecodeOptions as_stored = {.adjust_orientation = false};
  ImageHeader header;
  if (!jpeg::matches(file) || !accepts({Status::kBadData}, [&] { header = jpeg::peek(file); }) ||
      header.width * header.height > kMostPixels) {
    return;
  }
  const jpeg::Emulated result = jpeg::emulate(file, as_stored, file.size() % 16);
  expect(!result.wrote_outside, "the stages write only to their output");
  if (!result.accepted) return;

  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, decltype(&free)> reference(
      libjpeg_rgb(file.data(), file.size(), &width, &height), free);
  expect(reference != nullptr, "libjpeg-turbo accepts what the stages accept");
  expect(std::ranges::equal(result.pixels, std::span(reference.get(), 3 * width * height)),
         "the stages give libjpeg-turbo's pixels");
  std::vector<uint8_t> on_host(result.pixels.size());
  decode_image(file, header, as_stored, on_host);
  expect(on_host == result.pixels, "the host and the stages agree");
}
