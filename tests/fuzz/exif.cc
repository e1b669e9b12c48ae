// EXIF, XMP and the PNG chunks that hold them: damage is never an error.
#include "codec/bytes.h"
#include "codec/orientation.h"
#include "codec/png/orientation.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const std::string prefixed = std::string("Exif\0\0", 6).append(input);
  const Orientation orientation = read_orientation(as_bytes(input), as_bytes(input));
  expect(orientation == read_orientation(as_bytes(prefixed), as_bytes(input)),
         "the prefix makes no difference");
  png::find_orientation(as_bytes(input));
}
