#include "codec/convert.h"

#include <algorithm>
#include <cstring>

#include "codec/bytes.h"
#include "codec/luma.h"
#include "codec/placement.h"

namespace feedline {
namespace {

// The pixels of an image and the place that they are written to.
struct Conversion {
  const uint8_t* stored;
  int64_t stored_pixel_bytes;
  int64_t width;
  int64_t height;
  uint8_t* out;
  Placement<int64_t> placement;

  // Calls convert(from, to) for every pixel. Strips keep a rotated image's rows in the cache.
  template <class Convert>
  void for_each_pixel(Convert convert) const {
    constexpr int64_t kStripWidth = 256;
    const int64_t from_step = stored_pixel_bytes;
    const int64_t to_step = placement.x_step;
    for (int64_t left = 0; left < width; left += kStripWidth) {
      const int64_t count = std::min(kStripWidth, width - left);
      for (int64_t y = 0; y < height; ++y) {
        const uint8_t* from = stored + (y * width + left) * from_step;
        uint8_t* to = out + placement.origin + left * to_step + y * placement.y_step;
        for (int64_t x = 0; x < count; ++x) convert(from + x * from_step, to + x * to_step);
      }
    }
  }
};

void keep_high_bytes(std::span<uint8_t> samples) {
  for (size_t i = 0; i < samples.size() / 2; ++i) {
    uint16_t sample = 0;
    std::memcpy(&sample, &samples[2 * i], sizeof(sample));
    samples[i] = static_cast<uint8_t>(sample >> 8);
  }
}

// Pillow's conversion: the paper that black leaves, less the ink's share of it, rounded.
uint8_t light_left_by(int ink, int black) {
  const int paper = 255 - black;
  const int covered = ink * paper + 128;
  return static_cast<uint8_t>(paper - (((covered >> 8) + covered) >> 8));
}

template <class Read>
void write_colors(const Conversion& conversion, OutputType type, Read read) {
  if (type == OutputType::kGray) {
    conversion.for_each_pixel([&](const uint8_t* from, uint8_t* to) {
      const Rgb color = read(from);
      *to = luma(color.red, color.green, color.blue);
    });
    return;
  }
  const int red = type == OutputType::kBgr ? 2 : 0;
  conversion.for_each_pixel([&](const uint8_t* from, uint8_t* to) {
    const Rgb color = read(from);
    to[red] = color.red;
    to[1] = color.green;
    to[2 - red] = color.blue;
  });
}

// Alpha is dropped, not blended.
void convert_colors(const Conversion& conversion, ColorModel model, const Palette& palette,
                    OutputType type) {
  switch (model) {
    case ColorModel::kGray:
    case ColorModel::kGrayAlpha:
      write_colors(conversion, type, [](const uint8_t* p) { return Rgb{p[0], p[0], p[0]}; });
      break;
    case ColorModel::kRgb:
    case ColorModel::kRgba:
      write_colors(conversion, type, [](const uint8_t* p) { return Rgb{p[0], p[1], p[2]}; });
      break;
    case ColorModel::kCmyk:
      write_colors(conversion, type, [](const uint8_t* p) {
        return Rgb{light_left_by(p[0], p[3]), light_left_by(p[1], p[3]), light_left_by(p[2], p[3])};
      });
      break;
    case ColorModel::kPalette:
      write_colors(conversion, type, [&](const uint8_t* p) { return palette[*p]; });
      break;
  }
}

void copy_channels(const Conversion& conversion, bool widen) {
  const int64_t bytes = conversion.stored_pixel_bytes;
  if (!widen) {
    conversion.for_each_pixel([&](const uint8_t* from, uint8_t* to) {
      for (int64_t i = 0; i < bytes; ++i) to[i] = from[i];
    });
    return;
  }
  conversion.for_each_pixel([&](const uint8_t* from, uint8_t* to) {
    for (int64_t i = 0; i < bytes; ++i) store_sample(to, i, true, from[i]);
  });
}

}  // namespace

bool needs_conversion(const ImageHeader& header, const DecodeOptions& options) {
  const bool same_channels =
      options.type == OutputType::kAnyData ||
      (options.type == OutputType::kRgb && header.model == ColorModel::kRgb) ||
      (options.type == OutputType::kGray && header.model == ColorModel::kGray);
  return !same_channels || options.wide != (header.bit_depth == 16) ||
         options.orientation_of(header) != Orientation{};
}

void convert_pixels(std::span<uint8_t> stored, const ImageHeader& header, const Palette& palette,
                    const DecodeOptions& options, std::span<uint8_t> out) {
  int64_t stored_sample_bytes = header.bit_depth / 8;
  if (stored_sample_bytes == 2 && !options.wide) {
    keep_high_bytes(stored);
    stored_sample_bytes = 1;
  }
  const DecodedShape shape = decoded_shape(header, options);
  const int64_t pixel_bytes = shape.channels * (options.wide ? 2 : 1);
  const Conversion conversion{
      .stored = stored.data(),
      .stored_pixel_bytes = channel_count(header.model) * stored_sample_bytes,
      .width = header.width,
      .height = header.height,
      .out = out.data(),
      .placement = place_upright(options.orientation_of(header), header.width, header.height,
                                 pixel_bytes, shape.width * pixel_bytes),
  };
  if (options.type == OutputType::kAnyData) {
    copy_channels(conversion, options.wide && stored_sample_bytes == 1);
  } else {
    convert_colors(conversion, header.model, palette, options.type);
  }
}

}  // namespace feedline
