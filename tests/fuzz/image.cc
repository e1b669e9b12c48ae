// Every image format on the host: a file is refused as bad data, or all its pixels are written.
#include "codec/image.h"

#include <vector>

#include "codec/bytes.h"
#include "target.h"

void feedline::check(std::string_view input) {
  constexpr int64_t kMostPixels = 1 << 16;
  const FileBytes file = as_bytes(input);
  ImageHeader header;
  const auto peek = [&] { decoded_shape(header = peek_image(file), {}); };
  if (!accepts({Status::kBadData}, peek)) return;
  expect(header.width > 0 && header.height > 0, "an image has pixels");
  if (header.width * header.height > kMostPixels) return;

  // Empty if the file is refused.
  const auto decode = [&](const DecodeOptions& options, uint8_t garbage) {
    std::vector<uint8_t> out(decoded_shape(header, options).samples() << options.wide, garbage);
    if (!accepts({Status::kBadData}, [&] { decode_image(file, header, options, out); })) out = {};
    return out;
  };
  const DecodeOptions as_stored = {
      .type = OutputType::kAnyData, .adjust_orientation = false, .wide = header.bit_depth == 16};
  expect(decode(as_stored, 0) == decode(as_stored, 255), "the result depends on the file alone");
  decode({.type = static_cast<OutputType>(file.size() % 4)}, 0);
}
