// .npy files: an accepted array lies within its file, and reordering it moves every element right.
#include "codec/npy.h"

#include <cstring>
#include <vector>

#include "target.h"

void feedline::check(std::string_view input) {
  npy::Header header;
  const std::string_view start = input.substr(0, npy::kMostHeaderBytes);
  if (!accepts({Status::kBadData}, [&] { header = npy::parse_header(start, input.size()); }))
    return;
  expect(header.data_offset + header.data_bytes() <= std::ssize(input), "the file holds the array");
  const auto* data = reinterpret_cast<const std::byte*>(input.data() + header.data_offset);
  const std::vector<std::byte> stored(data, data + header.data_bytes());
  std::vector<std::byte> array = stored;
  if (header.fortran_order) {
    npy::to_row_major(header, stored.data(), array.data());
    const Shape& shape = header.shape;
    const int size = size_of(header.dtype);
    for (int64_t i = 0; i < shape.volume(); ++i) {
      int64_t from = 0;
      for (int64_t axis = shape.rank() - 1, rest = i; axis >= 0; rest /= shape[axis--]) {
        from = from * shape[axis] + rest % shape[axis];
      }
      expect(std::memcmp(&array[i * size], &stored[from * size], size) == 0,
             "elements keep their index");
    }
  }
  npy::to_native_values(header, array.data());
}
