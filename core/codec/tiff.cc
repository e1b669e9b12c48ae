#include "codec/tiff.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/host_device.h"
#include "codec/bytes.h"
#include "codec/orientation.h"
#include "codec/tiff_file.h"

namespace feedline::tiff {
namespace {

using namespace std::string_view_literals;

constexpr int kMostSamples = 6;  // In a pixel, as in Pillow.
constexpr int64_t kLargestSpareTile = 4096 * 4096;

// The tags of the first page, checked for a combination that can be decoded.
struct Page {
  explicit Page(const File& file)
      : compression(file.field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)),
        photometric(file.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE)),
        bits(file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)),
        format(file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)),
        samples(file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
        planar(file.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE),
        header{.width = file.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
               .height = file.field<uint32_t>(TIFFTAG_IMAGELENGTH),
               .model = model(),
               .bit_depth = bits > 8 ? 16 : 8,
               .codec_narrows = true} {
    if (std::min(header.width, header.height) < 1 ||
        std::max(header.width, header.height) > INT32_MAX) {
      refuse("it has ", header.width, " x ", header.height, " pixels");
    }
    if (TIFFIsCODECConfigured(compression) == 0) {
      refuse("compression ", compression, " is not supported");
    }
    if (!has_known_samples()) {
      refuse(bits, "-bit samples of format ", format, ", ", samples,
             " to a pixel, are not supported");
    }
    uint16_t extras = 0;
    const uint16_t* meanings = nullptr;
    TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &meanings);
    if (header.model == ColorModel::kCmyk && extras > 0 && meanings[0] != EXTRASAMPLE_UNSPECIFIED) {
      refuse("CMYK with alpha is not supported");
    }
    if (header.model == ColorModel::kGrayAlpha && photometric == PHOTOMETRIC_MINISWHITE) {
      refuse("gray with alpha in which zero is white is not supported");
    }
    const bool has_alpha =
        header.model == ColorModel::kRgba || header.model == ColorModel::kGrayAlpha;
    premultiplied = has_alpha && extras > 0 && meanings[0] == EXTRASAMPLE_ASSOCALPHA;
  }

  bool is_gray() const { return photometric <= PHOTOMETRIC_MINISBLACK; }
  // Whether a sample is a number of no fixed range, rather than a share of white.
  bool holds_numbers() const { return bits == 32 || (bits == 16 && format == SAMPLEFORMAT_INT); }

  int compression;
  int photometric;
  int bits;
  int format;
  int samples;
  bool planar;
  bool premultiplied = false;
  ImageHeader header;

 private:
  ColorModel model() const {
    const bool ycbcr = photometric == PHOTOMETRIC_YCBCR;
    if (is_gray() && samples == 1 && bits == 1) return ColorModel::kPalette;
    if ((is_gray() || ycbcr) && samples == 1) return ColorModel::kGray;
    if (is_gray() && samples == 2) return ColorModel::kGrayAlpha;
    if (photometric == PHOTOMETRIC_PALETTE && samples <= 2) return ColorModel::kPalette;
    if ((photometric == PHOTOMETRIC_RGB || ycbcr) && samples == 3) return ColorModel::kRgb;
    if (samples >= 4 && samples <= kMostSamples) {
      if (photometric == PHOTOMETRIC_RGB) return ColorModel::kRgba;
      if (photometric == PHOTOMETRIC_SEPARATED) return ColorModel::kCmyk;
    }
    refuse("photometric interpretation ", photometric, " with ", samples,
           " samples to a pixel is not supported; expected gray, a palette, RGB, YCbCr or CMYK");
  }

  bool has_known_samples() const {
    const bool one_gray = is_gray() && samples == 1;
    if (format == SAMPLEFORMAT_IEEEFP) return one_gray && bits == 32;
    if (format == SAMPLEFORMAT_INT) return one_gray && (bits == 8 || bits == 16 || bits == 32);
    if (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) return false;
    if (photometric == PHOTOMETRIC_YCBCR) return bits == 8;
    if (bits == 16) return photometric != PHOTOMETRIC_PALETTE;
    if (bits == 12 || bits == 32) return one_gray;
    return bits == 8 || (samples == 1 && (bits == 1 || bits == 2 || bits == 4));
  }
};

Orientation orientation_of(const File& file) {
  const auto code = file.field<uint16_t>(TIFFTAG_ORIENTATION);
  if (code != 0) return exif_orientation(code);
  uint32_t size = 0;
  const uint8_t* xmp = nullptr;
  TIFFGetField(file.get(), TIFFTAG_XMLPACKET, &size, &xmp);
  return read_orientation({}, {xmp, size});
}

void read_palette(const File& file, const Page& page, Palette& palette) {
  palette = kBlackAndWhite;
  if (page.photometric != PHOTOMETRIC_PALETTE) return;
  const uint16_t* red = nullptr;
  const uint16_t* green = nullptr;
  const uint16_t* blue = nullptr;
  file.check(TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 0);
  const auto high = [](uint16_t value) { return static_cast<uint8_t>(value >> 8); };
  for (int i = 0; i < 1 << page.bits; ++i)
    palette[i] = {high(red[i]), high(green[i]), high(blue[i])};
}

template <class Type>
Type load(const uint8_t* row, int64_t i) {
  Type value;
  std::memcpy(&value, row + i * sizeof(value), sizeof(value));
  return value;
}

// Pillow clips such numbers to 8 bits. A mask's are kept exactly, or not at all.
uint16_t number_at(const Page& page, const uint8_t* row, int64_t i, bool wide, bool& clipped) {
  double number = 0;
  if (page.format == SAMPLEFORMAT_IEEEFP) {
    number = load<float>(row, i);
  } else if (page.format == SAMPLEFORMAT_INT) {
    number = page.bits == 16 ? load<int16_t>(row, i) : load<int32_t>(row, i);
  } else {
    number = load<uint32_t>(row, i);
  }
  if (!wide) {
    const uint16_t byte = number > 0 ? static_cast<uint16_t>(std::min(number, 255.0)) : 0;
    clipped = clipped || byte != number;
    return byte;
  }
  if (number != std::rint(number) || number < 0 || number > UINT16_MAX) {
    refuse("it holds the value ", number, ", but any_data needs whole numbers from 0 to 65535");
  }
  return static_cast<uint16_t>(number);
}

uint16_t sample_at(const Page& page, const uint8_t* row, int64_t i, bool wide, bool& clipped) {
  if (page.holds_numbers()) return number_at(page, row, i, wide, clipped);
  if (page.bits == 16) return load<uint16_t>(row, i) >> (wide ? 0 : 8);
  if (page.bits == 12) {
    const uint8_t* pair = row + i * 3 / 2;
    return ((pair[0] << 8 | pair[1]) >> (i % 2 == 0 ? 4 : 0) & 0xFFF) >> (wide ? 0 : 4);
  }
  const int most = (1 << page.bits) - 1;
  int value = packed_sample(row, i, page.bits);
  // Like Pillow, only up to 8 bits.
  if (page.photometric == PHOTOMETRIC_MINISWHITE) value = most - value;
  return page.header.model == ColorModel::kPalette ? value : value * (255 / most);
}

// Decodes strips, which are tiles as wide as the image, or tiles.
class Tiles {
 public:
  Tiles(const File& file, const Page& page, std::span<uint8_t> pixels)
      : file_(file),
        page_(page),
        pixels_(pixels),
        wide_(std::ssize(pixels) > page.header.samples()),
        tiled_(TIFFIsTiled(file.get()) != 0),
        width_(tiled_ ? file.field<uint32_t>(TIFFTAG_TILEWIDTH) : page.header.width),
        height_(file.field<uint32_t>(tiled_ ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, -1)) {
    if (!tiled_) height_ = std::min(height_, page.header.height);
    const int64_t most = std::max(4 * page.header.width * page.header.height, kLargestSpareTile);
    // Tiles are decoded whole, so what they cover beyond the image costs time as well as memory.
    if (width_ == 0 || height_ == 0 || width_ > most / height_ ||
        round_up(page.header.width, width_) > 4 * most / round_up(page.header.height, height_)) {
      refuse("its tiles of ", width_, " x ", height_, " pixels do not suit its size");
    }
  }

  void read() {
    const int64_t row_bytes = div_up(width_ * stored_channels() * page_.bits, 8);
    // calloc touches no memory, so a header that overstates the size costs little.
    const std::unique_ptr<uint8_t[], decltype(&free)> tile(
        static_cast<uint8_t*>(calloc(height_, row_bytes)), free);
    if (!tile) throw std::bad_alloc();
    for (int plane = 0; plane < (page_.planar ? channels() : 1); ++plane) {
      for (int64_t top = 0; top < page_.header.height; top += height_) {
        const int64_t rows = std::min(height_, page_.header.height - top);
        for (int64_t left = 0; left < page_.header.width; left += width_) {
          read_tile(plane, left, top, std::span(tile.get(), (tiled_ ? height_ : rows) * row_bytes));
          for (int64_t y = 0; y < rows; ++y) place_row(&tile[y * row_bytes], plane, left, top + y);
        }
      }
    }
  }

  bool clipped_a_value() const { return clipped_; }

 private:
  int channels() const { return channel_count(page_.header.model); }
  int stored_channels() const { return page_.planar ? 1 : page_.samples; }

  void read_tile(uint16_t plane, uint32_t left, uint32_t top, std::span<uint8_t> to) const {
    TIFF* tiff = file_.get();
    const auto read = tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    const uint32_t index =
        tiled_ ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
    file_.check(read(tiff, index, to.data(), std::ssize(to)) == std::ssize(to));
  }

  void place_row(const uint8_t* row, int plane, int64_t left, int64_t y) {
    const int64_t count = std::min(width_, page_.header.width - left);
    const int64_t first = (y * page_.header.width + left) * channels() + plane;
    const int bytes = wide_ ? 2 : 1;
    if (page_.bits == 8 * bytes && stored_channels() == channels() && !page_.holds_numbers() &&
        page_.photometric != PHOTOMETRIC_MINISWHITE) {
      std::memcpy(&pixels_[first * bytes], row, count * channels() * bytes);
      return;
    }
    const int step = channels();
    for (int c = 0; c < std::min(stored_channels(), step); ++c) {
      for (int64_t x = 0; x < count; ++x) {
        store_sample(pixels_.data(), first + x * step + c, wide_,
                     sample_at(page_, row, x * stored_channels() + c, wide_, clipped_));
      }
    }
  }

  const File& file_;
  const Page& page_;
  std::span<uint8_t> pixels_;
  bool wide_;
  bool tiled_;
  int64_t width_;
  int64_t height_;
  bool clipped_ = false;
};

// libtiff upsamples and converts YCbCr only on this route.
void read_ycbcr(const File& file, const ImageHeader& header, std::span<uint8_t> pixels) {
  std::vector<uint32_t> raster(header.width * header.height);
  // Asking for the file's own orientation leaves the pixels as they are stored.
  const int orientation = file.field<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  file.check(TIFFReadRGBAImageOriented(file.get(), header.width, header.height, raster.data(),
                                       orientation, 1) != 0);
  for (size_t i = 0; i < raster.size(); ++i) {
    for (int c = 0; c < 3; ++c) pixels[3 * i + c] = static_cast<uint8_t>(raster[i] >> (8 * c));
  }
}

void divide_by_alpha(const ImageHeader& header, std::span<uint8_t> pixels) {
  const bool wide = std::ssize(pixels) > header.samples();
  const uint32_t most = wide ? 65535 : 255;
  const auto at = [&](int64_t i) -> uint32_t {
    return wide ? load<uint16_t>(pixels.data(), i) : pixels[i];
  };
  const int colors = channel_count(header.model) - 1;
  for (int64_t i = 0; i < header.samples(); i += colors + 1) {
    const uint32_t alpha = at(i + colors);
    for (int64_t c = i; c < i + colors; ++c) {
      store_sample(pixels.data(), c, wide, alpha == 0 ? 0 : std::min(at(c) * most / alpha, most));
    }
  }
}

// Thumbnails, the levels of a pyramid and masks are no pages. This moves on from the first page.
bool has_another_page(const File& file) {
  return TIFFLastDirectory(file.get()) == 0 && TIFFReadDirectory(file.get()) != 0 &&
         (file.field<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
}

}  // namespace

bool matches(FileBytes file) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view magic) { return starts_with(file, magic); });
}

ImageHeader peek(FileBytes file) {
  const File opened(file, 0);
  ImageHeader header = Page(opened).header;
  header.orientation = orientation_of(opened);
  return header;
}

Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette) {
  const File opened(file, std::ssize(pixels));
  const Page page(opened);
  read_palette(opened, page, palette);
  const bool ycbcr = page.photometric == PHOTOMETRIC_YCBCR && page.samples == 3;
  const bool by_libjpeg = ycbcr && page.compression == COMPRESSION_JPEG && !page.planar;
  if (by_libjpeg) TIFFSetField(opened.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  Tiles tiles(opened, page, pixels);
  ycbcr && !by_libjpeg ? read_ycbcr(opened, page.header, pixels) : tiles.read();
  if (page.premultiplied) divide_by_alpha(page.header, pixels);
  if (tiles.clipped_a_value()) return Omission::kClippedValues;
  if (page.samples > 4) return Omission::kExtraChannels;
  return has_another_page(opened) ? Omission::kLaterImages : Omission::kNone;
}

}  // namespace feedline::tiff
