// Every image format on the host: a file is refused as bad data, or all its pixels are written.
#include "codec/image.h"

#include <vector>

#include "codec/bytes.h"
#include "target.h"

void feedline::check(std::string_view input) {
  constexpr int64_t kMostPixels = 1 << 16;
  const FileBytes file = as_bytes(input);
  ImageHeader header;
  const auto peek = [&] {
    decoded_shape(header = peek_image(file, {.allow_truncated = true}), {});
  };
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
  const std::vector<uint8_t> strict = decode(as_stored, 0);
  expect(strict == decode(as_stored, 255), "the result depends on the file alone");
  DecodeOptions lenient = as_stored;
  lenient.allow_truncated = true;
  const std::vector<uint8_t> filled_in = decode(lenient, 0);
  expect(filled_in == decode(lenient, 255), "what a file lacks is filled in");
  expect(strict.empty() || strict == filled_in, "allow_truncated changes no whole file");
  decode({.type = static_cast<OutputType>(file.size() % 4)}, 0);
}
