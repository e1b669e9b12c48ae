// The progressive CUDA JPEG decoder's logic: what it accepts, the host decodes to the same pixels
// and without a warning.
#include <functional>
#include <utility>

#include "codec/bytes.h"
#include "codec/image_window.h"
#include "codec/jpeg/host.h"
#include "progressive_emulator.h"
#include "target.h"

void feedline::check(std::string_view input) {
  constexpr int64_t kMostPixels = 1 << 18;
  const FileBytes file = as_bytes(input);
  ImageHeader header;
  if (!jpeg::matches(file) || !accepts({Status::kBadData}, [&] { header = jpeg::peek(file); }) ||
      header.width * header.height > kMostPixels) {
    return;
  }
  size_t choices = std::hash<std::string_view>()(input);
  const auto draw = [&](int64_t count) -> int64_t {
    return std::exchange(choices, choices / count) % count;
  };
  const DecodeOptions options = {.type = static_cast<OutputType>(draw(4))};
  const DecodedShape shape = decoded_shape(header, options);
  Rect window = {0, 0, shape.height, shape.width};
  if (draw(2) == 0) {
    window.y = draw(shape.height);
    window.x = draw(shape.width);
    window.height = 1 + draw(shape.height - window.y);
    window.width = 1 + draw(shape.width - window.x);
  }
  const auto result = jpeg::progressive::emulate(file, options, draw(16), window);
  expect(!result.wrote_outside, "the stages write only to their output");
  if (!result.accepted) return;
  std::vector<uint8_t> pixels(result.pixels.size());
  Omission omission = Omission::kNone;
  const auto decode = [&] { omission = decode_window(file, header, options, window, pixels); };
  expect(accepts({Status::kBadData}, decode), "the stages accept only what the host does");
  expect(omission == Omission::kNone, "the stages accept nothing that the host warns of");
  expect(result.pixels == pixels, "the host and the stages agree");
}
