// JPEG headers and the CUDA decoder's logic: what it accepts, libjpeg-turbo decodes the same. A
// window is a part of the whole image, on the host too.
#include <functional>

#include "codec/bytes.h"
#include "codec/image_window.h"
#include "jpeg_emulator.h"
#include "jpeg_support.h"
#include "target.h"

namespace feedline {
namespace {

using Pixels = std::vector<uint8_t>;

constexpr int64_t kMostPixels = 1 << 18;
constexpr DecodeOptions kAsStored = {.adjust_orientation = false};

// Half of all inputs get the whole image.
Rect window_for(std::string_view input, const ImageHeader& header) {
  const auto draw = [&](int which, int64_t count) {
    return scramble(std::hash<std::string_view>()(input) + which) % count;
  };
  if (draw(0, 2) == 0) return {0, 0, header.height, header.width};
  const int64_t y = draw(1, header.height);
  const int64_t x = draw(2, header.width);
  return {y, x, 1 + draw(3, header.height - y), 1 + draw(4, header.width - x)};
}

Pixels part_of(const uint8_t* image, int64_t width, const Rect& window) {
  Pixels part;
  for (int64_t y = window.y; y < window.y + window.height; ++y) {
    const uint8_t* row = image + 3 * (y * width + window.x);
    part.insert(part.end(), row, row + 3 * window.width);
  }
  return part;
}

// Empty if the file is refused.
Pixels on_host(FileBytes file, const ImageHeader& header, const Rect& window) {
  Pixels pixels(3 * window.height * window.width);
  const auto decode = [&] { decode_window(file, header, kAsStored, window, pixels); };
  return accepts({Status::kBadData}, decode) ? pixels : Pixels();
}

}  // namespace

void check(std::string_view input) {
  const FileBytes file = as_bytes(input);
  ImageHeader header;
  if (!jpeg::matches(file) || !accepts({Status::kBadData}, [&] { header = jpeg::peek(file); }) ||
      header.width * header.height > kMostPixels) {
    return;
  }
  const Rect window = window_for(input, header);
  const Pixels whole = on_host(file, header, {0, 0, header.height, header.width});
  const Pixels part = on_host(file, header, window);
  expect(part == (whole.empty() ? whole : part_of(whole.data(), header.width, window)),
         "a window gets the whole image's verdict and pixels");

  const jpeg::Emulated result = jpeg::emulate(file, kAsStored, file.size() % 16, window);
  expect(!result.wrote_outside, "the stages write only to their output");
  if (!result.accepted) return;
  expect(result.pixels == part, "the host and the stages agree");
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, decltype(&free)> reference(
      libjpeg_rgb(file.data(), file.size(), &width, &height), free);
  expect(reference && result.pixels == part_of(reference.get(), width, window),
         "the stages give libjpeg-turbo's pixels");
}

}  // namespace feedline
