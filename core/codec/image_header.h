// What an image file says about its pixels: the vocabulary that all image codecs share.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace feedline {

using FileBytes = std::span<const uint8_t>;

// The meaning of the channels that a codec produces.
enum class ColorModel : uint8_t { kGray, kGrayAlpha, kRgb, kRgba, kCmyk, kPalette };

// The pixels that a caller wants. kAnyData keeps the codec's channels.
enum class OutputType : uint8_t { kRgb, kBgr, kGray, kAnyData };

constexpr int channel_count(ColorModel model) {
  switch (model) {
    case ColorModel::kGrayAlpha:
      return 2;
    case ColorModel::kRgb:
      return 3;
    case ColorModel::kRgba:
    case ColorModel::kCmyk:
      return 4;
    default:
      return 1;
  }
}

// How stored pixels reach their upright place: mirror the stored axes, then swap them.
struct Orientation {
  bool mirror_x = false;
  bool mirror_y = false;
  bool transpose = false;

  bool operator==(const Orientation&) const = default;
};

struct ImageHeader {
  int64_t width = 0;  // As stored, before the orientation is applied.
  int64_t height = 0;
  ColorModel model = ColorModel::kGray;
  int bit_depth = 8;  // 8 or 16. Narrower samples are unpacked to 8.
  Orientation orientation;
  // Given room for only 8 bits a sample, the codec narrows deeper samples itself, because Pillow
  // does more for this format than keep their high byte.
  bool codec_narrows = false;

  int64_t samples() const { return width * height * channel_count(model); }
};

struct Rgb {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
};

using Palette = std::array<Rgb, 256>;

inline constexpr Palette kBlackAndWhite = {Rgb{0, 0, 0}, Rgb{255, 255, 255}};

}  // namespace feedline
