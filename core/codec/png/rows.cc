#include "codec/png/rows.h"

#include <cstring>
#include <vector>

#include "codec/bytes.h"
#include "codec/png/filters.h"

namespace feedline::png {
namespace {

// A pixel waits for the one on its left, so only its own bytes can be worked on side by side.
template <int kBytes>
struct Pixel {
  using Bytes = uint8_t __attribute__((vector_size(8)));
  using Value = int16_t __attribute__((vector_size(16)));

  static Value read(const uint8_t* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, sizeof(bytes));
    return __builtin_convertvector(bytes, Value);
  }
  static void write(uint8_t* to, Value value) {
    const auto bytes = reinterpret_cast<uint64_t>(__builtin_convertvector(value, Bytes));
    std::memcpy(to, &bytes, kBytes);
  }
};

template <>
struct Pixel<1> {
  using Value = int;

  static Value read(const uint8_t* from) { return *from; }
  static void write(uint8_t* to, Value value) { *to = static_cast<uint8_t>(value); }
};

template <int kBytes, class Predict>
void add_predictions(uint8_t* row, const uint8_t* above, int64_t size, Predict predict) {
  typename Pixel<kBytes>::Value left{};
  typename Pixel<kBytes>::Value corner{};
  for (int64_t i = 0; i < size; i += kBytes) {
    const auto up = Pixel<kBytes>::read(above + i);
    left = (Pixel<kBytes>::read(row + i) + predict(left, up, corner)) & 255;
    corner = up;
    Pixel<kBytes>::write(row + i, left);
  }
}

template <int kBytes>
void unfilter(Filter filter, uint8_t* row, const uint8_t* above, int64_t size) {
  if (filter == kSub) {
    add_predictions<kBytes>(row, above, size, [](auto left, auto, auto) { return left; });
  } else if (filter == kUp) {
    for (int64_t i = 0; i < size; ++i) row[i] += above[i];
  } else if (filter == kAverage) {
    add_predictions<kBytes>(row, above, size,
                            [](auto left, auto up, auto) { return (left + up) >> 1; });
  } else if (filter == kPaeth) {
    add_predictions<kBytes>(
        row, above, size, [](auto left, auto up, auto corner) { return paeth(left, up, corner); });
  }
}

auto unfilter_for(uint32_t pixel_bytes) {
  switch (pixel_bytes) {
    case 1:
      return unfilter<1>;
    case 2:
      return unfilter<2>;
    case 3:
      return unfilter<3>;
    case 4:
      return unfilter<4>;
    case 6:
      return unfilter<6>;
    default:
      return unfilter<8>;
  }
}

// Puts a pass's row into its row of the image. The raster is a copy, which no store can change.
void place_row(const Raster raster, uint32_t pass, const uint8_t* row, uint8_t* pixels) {
  const bool wide = raster.depth == 16;
  const Spacing columns = raster.columns_of(pass);
  const uint32_t count = columns.count_before(raster.width);
  if (columns.shift == 0 && raster.depth == 8) {
    std::memcpy(pixels, row, size_t{count} * raster.channels);
  } else if (columns.shift == 0) {
    for (uint32_t i = 0; i < count * raster.channels; ++i) {
      store_sample(pixels, i, wide, raster.sample(row, i));
    }
  } else {
    for (uint32_t i = 0; i < count; ++i) {
      const int64_t x = columns.first + (i << columns.shift);
      for (uint32_t c = 0; c < raster.channels; ++c) {
        store_sample(pixels, x * raster.channels + c, wide,
                     raster.sample(row, i * raster.channels + c));
      }
    }
  }
}

}  // namespace

bool rows_to_pixels(const Raster& raster, uint8_t* rows, std::span<uint8_t> pixels) {
  const auto unfilter_row = unfilter_for(raster.pixel_bytes());
  const size_t image_row_bytes = pixels.size() / raster.height;
  const std::vector<uint8_t> zeros(raster.bytes_of(raster.width) + kRowsPadding);
  for (uint32_t pass = 0; pass < raster.pass_count(); ++pass) {
    const int64_t size = raster.row_bytes(pass);
    const int64_t count = raster.row_count(pass);
    const Spacing spacing = raster.rows_of(pass);
    const uint8_t* above = zeros.data();
    for (int64_t i = 0; i < count; ++i) {
      const uint8_t filter = *rows++;
      if (filter > kPaeth) return false;
      unfilter_row(static_cast<Filter>(filter), rows, above, size);
      const int64_t y = spacing.first + (i << spacing.shift);
      place_row(raster, pass, rows, &pixels[y * image_row_bytes]);
      above = rows;
      rows += size;
    }
  }
  return true;
}

}  // namespace feedline::png
