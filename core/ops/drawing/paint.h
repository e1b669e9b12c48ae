// Painting masks and marks over pictures: what the CPU and the GPU share.
#pragma once

#include <vector>

#include "data/element.h"
#include "device/work.h"

namespace feedline::drawing {

struct Colour {
  uint8_t levels[3];
};

// A bright colour for each label. Steps of the golden angle keep near labels far apart in hue.
FDL_HOST_DEVICE inline Colour colour_of(uint64_t label) {
  constexpr int kTurn = 6 * 255;
  const int hue = static_cast<int>(label % kTurn * 583 % kTurn);
  Colour colour = {};
  for (int c = 0; c < 3; ++c) {
    const int distance = std::abs((hue + kTurn - c * kTurn / 3) % kTurn - kTurn / 2);
    colour.levels[c] = std::max(64, std::min(distance - 255, 255));
  }
  return colour;
}

constexpr int kGlyphColumns = 3;
constexpr int kGlyphRows = 5;
constexpr uint16_t kSolid = 077777;

// A rectangle cut into a glyph's cells, of which those are painted that have their bit set. An
// octal digit of `cells` is a row, and the highest bit is the top left cell.
struct Mark {
  int64_t x;
  int64_t y;
  int64_t width;
  int64_t height;
  Colour colour;
  uint16_t cells = kSolid;
};

// One sample.
struct Painting {
  const std::byte* image;
  int64_t height;
  int64_t width;
  int64_t strides[3];  // Of a row, a column and a channel of the image, in elements.
  const std::byte* masks;
  int64_t mask_planes;
  int64_t first_mark;
  int64_t end_mark;
  uint8_t* out;  // HWC with three channels.
};

struct Style {
  DType image_type;
  DType mask_type;
  float scale[3];
  float shift[3];
  float opacity;
};

// The image's pixel, under the colour of the last mask that covers it.
FDL_HOST_DEVICE inline void paint_pixel(const Painting& p, const Style& style, int64_t pixel) {
  Colour tint = {};
  float opacity = 0;
  for (int64_t plane = 0; plane < p.mask_planes; ++plane) {
    const auto label =
        load_as<int64_t>(style.mask_type, p.masks, plane * p.height * p.width + pixel);
    if (label == 0) continue;
    tint = colour_of(static_cast<uint64_t>(label) + plane);
    opacity = style.opacity;
  }
  const int64_t at = pixel / p.width * p.strides[0] + pixel % p.width * p.strides[1];
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (int c = 0; c < 3; ++c) {
    const auto value = load_as<float>(style.image_type, p.image, at + c * p.strides[2]);
    const float level = convert<uint8_t>(value * style.scale[c] + style.shift[c]);
    p.out[3 * pixel + c] = convert<uint8_t>(level + opacity * (tint.levels[c] - level));
  }
}

// Paints every `step`-th of the mark's pixels that lie in the picture, from `first` on.
FDL_HOST_DEVICE inline void paint_mark(const Painting& p, const Mark& mark, int first, int step) {
  const int64_t left = std::max<int64_t>(mark.x, 0);
  const int64_t top = std::max<int64_t>(mark.y, 0);
  const int64_t width = std::min(mark.x + mark.width, p.width) - left;
  const int64_t height = std::min(mark.y + mark.height, p.height) - top;
  if (width <= 0 || height <= 0) return;
  for (int64_t k = first; k < width * height; k += step) {
    const int64_t x = left + k % width;
    const int64_t y = top + k / width;
    const int64_t cell = (y - mark.y) * kGlyphRows / mark.height * kGlyphColumns +
                         (x - mark.x) * kGlyphColumns / mark.width;
    if ((mark.cells >> (kGlyphColumns * kGlyphRows - 1 - cell) & 1) == 0) continue;
    for (int c = 0; c < 3; ++c) p.out[3 * (y * p.width + x) + c] = mark.colour.levels[c];
  }
}

// At most two launches.
void paint_on_stream(const std::vector<Painting>& paintings, const std::vector<Mark>& marks,
                     const Style& style, Work& work);

}  // namespace feedline::drawing
