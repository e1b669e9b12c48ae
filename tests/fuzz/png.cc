// The CUDA PNG decoder's logic, and the host's own path beside libpng: all give the same pixels.
#include <functional>
#include <utility>

#include "codec/bytes.h"
#include "codec/image_window.h"
#include "codec/png/host.h"
#include "png_emulator.h"
#include "png_support.h"
#include "target.h"

namespace feedline {
namespace {

using png::Bytes;

constexpr int64_t kMostPixels = 1 << 17;

// Empty if the file is refused.
Bytes on_host(FileBytes file, const ImageHeader& header, const DecodeOptions& options,
              const Rect& window) {
  const int64_t channels = decoded_shape(header, options).channels;
  Bytes pixels(window.height * window.width * channels * (options.wide ? 2 : 1));
  const auto decode = [&] { decode_window(file, header, options, window, pixels); };
  return accepts({Status::kBadData}, decode) ? pixels : Bytes();
}

}  // namespace

void check(std::string_view input) {
  size_t choices = std::hash<std::string_view>()(input);
  const auto draw = [&](int64_t count) -> int64_t {
    return std::exchange(choices, choices / count) % count;
  };
  // Without the right checksums, few inputs would get beyond the header or be accepted.
  Bytes file(input.begin(), input.end());
  if (draw(8) != 0) file = png::mended(file);
  ImageHeader header;
  if (!png::matches(file) || !accepts({Status::kBadData}, [&] { header = png::peek(file); }) ||
      header.width * header.height > kMostPixels) {
    return;
  }
  const DecodeOptions as_stored = {
      .type = OutputType::kAnyData, .adjust_orientation = false, .wide = header.bit_depth == 16};
  const Bytes whole = on_host(file, header, as_stored, {0, 0, header.height, header.width});
  Bytes reference;
  const bool libpng_accepts = png::read_with_libpng(file, reference);
  expect(whole.empty() || !libpng_accepts || whole == reference, "the host gives libpng's pixels");

  DecodeOptions options = {.type = static_cast<OutputType>(draw(4))};
  options.wide = options.type == OutputType::kAnyData && draw(2) == 0;
  const DecodedShape shape = decoded_shape(header, options);
  Rect window = {0, 0, shape.height, shape.width};
  if (draw(2) == 0) {
    window.y = draw(shape.height);
    window.x = draw(shape.width);
    window.height = 1 + draw(shape.height - window.y);
    window.width = 1 + draw(shape.width - window.x);
  }
  const png::Emulated result = png::emulate(file, options, draw(16), window);
  expect(!result.wrote_outside, "the stages write only to their output");
  if (!result.accepted) return;
  expect(libpng_accepts, "the stages accept only what libpng does");
  expect(result.pixels == on_host(file, header, options, window), "the host and the stages agree");
}

}  // namespace feedline
