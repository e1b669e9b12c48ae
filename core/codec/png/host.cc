#include "codec/png/host.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <memory>
#include <new>
#include <string_view>

#include "base/error.h"
#include "codec/bytes.h"
#include "codec/png/image_data.h"
#include "codec/png/orientation.h"
#include "codec/png/rows.h"

namespace feedline::png {
namespace {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";

// One pass of libpng over a file, with its errors turned into exceptions.
class Reader {
 public:
  explicit Reader(FileBytes file, bool reads_cut_chunk = false)
      : file_(file), rest_(file), reads_cut_chunk_(reads_cut_chunk) {
    handles_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning);
    handles_.info = png_create_info_struct(handles_.png);
    if (handles_.info == nullptr) throw std::bad_alloc();
    guarded([&](png_structp png, png_infop info) {
      png_set_read_fn(png, this, on_read);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      // No ancillary chunk changes the pixels, so none is parsed or inflated.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      // Like Pillow, insist on the checksums before the pixels and leave the rest to zlib's.
      png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
      png_read_info(png, info);
      png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    });
    has_header_ = true;
  }

  ImageHeader header() const {
    return {.width = png_get_image_width(handles_.png, handles_.info),
            .height = png_get_image_height(handles_.png, handles_.info),
            .model = model(),
            .bit_depth = std::max(stored_depth(), 8),
            .orientation = find_orientation(file_.subspan(kSignature.size()))};
  }

  Description description() const {
    const auto depth = static_cast<uint32_t>(stored_depth());
    const bool is_narrow_gray = model() == ColorModel::kGray && depth < 8;
    const bool interlaced = png_get_interlace_type(handles_.png, handles_.info) != 0;
    return {.raster = {.width = png_get_image_width(handles_.png, handles_.info),
                       .height = png_get_image_height(handles_.png, handles_.info),
                       .channels = static_cast<uint32_t>(channel_count(model())),
                       .depth = depth,
                       .scale = is_narrow_gray ? 255 / ((1U << depth) - 1) : 1,
                       .interlaced = interlaced},
            .palette = palette(),
            .is_animated = animated_};
  }

  double stored_bytes() const {
    return static_cast<double>(png_get_rowbytes(handles_.png, handles_.info)) *
           png_get_image_height(handles_.png, handles_.info);
  }

  Palette palette() const {
    if (is_bilevel()) return kBlackAndWhite;
    Palette palette;
    png_colorp colors = nullptr;
    int count = 0;
    png_get_PLTE(handles_.png, handles_.info, &colors, &count);
    for (int i = 0; i < count; ++i) palette[i] = {colors[i].red, colors[i].green, colors[i].blue};
    return palette;
  }

  void read_pixels(std::span<uint8_t> pixels) {
    guarded([&](png_structp png, png_infop info) {
      if (model() == ColorModel::kPalette) {
        png_set_packing(png);
      } else if (stored_depth() < 8) {
        png_set_expand_gray_1_2_4_to_8(png);
      }
      if (std::endian::native == std::endian::little) png_set_swap(png);
      const int passes = png_set_interlace_handling(png);
      png_read_update_info(png, info);
      const size_t row_bytes = png_get_rowbytes(png, info);
      const size_t rows = png_get_image_height(png, info);
      if (rows * row_bytes != pixels.size()) png_error(png, "the size differs from the header's");
      for (int pass = 0; pass < passes; ++pass) {
        for (size_t y = 0; y < rows; ++y) png_read_row(png, &pixels[y * row_bytes], nullptr);
      }
    });
  }

 private:
  struct Handles {
    Handles() = default;
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }

    png_structp png = nullptr;
    png_infop info = nullptr;
  };

  // libpng leaves `calls` by longjmp, so it must hold nothing that has a destructor.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(png_jmpbuf(handles_.png)) != 0) {
      const std::string cause = cat("cannot decode the PNG: ", message_.data());
      if (ran_out_ && has_header_) throw TruncatedImage(cause);
      fail(Status::kBadData, cause);
    }
    calls(handles_.png, handles_.info);
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    auto& copy = static_cast<Reader*>(png_get_error_ptr(png))->message_;
    std::string_view(message).copy(copy.data(), copy.size() - 1);
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  static void on_read(png_structp png, png_bytep to, size_t count) {
    Reader& self = *static_cast<Reader*>(png_get_io_ptr(png));
    self.ran_out_ = count > self.rest_.size();
    if (self.ran_out_) png_error(png, "the file is truncated");
    std::copy_n(self.rest_.begin(), count, to);
    self.rest_ = self.rest_.subspan(count);
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0) self.on_chunk({to, count});
  }

  // Sees a chunk's length and type before libpng does.
  void on_chunk(std::span<uint8_t> header) {
    const std::string_view type = as_text(header.subspan(4));
    if (type == "acTL" && rest_.size() >= 4) animated_ = png_get_uint_32(rest_.data()) > 1;
    // libpng reads ahead by kilobytes, and would give up without decoding the last of them.
    if (reads_cut_chunk_ && type == "IDAT" && png_get_uint_32(header.data()) > rest_.size()) {
      png_save_uint_32(header.data(), rest_.size());
    }
  }

  int stored_depth() const { return png_get_bit_depth(handles_.png, handles_.info); }
  int color_type() const { return png_get_color_type(handles_.png, handles_.info); }
  bool is_bilevel() const { return color_type() == PNG_COLOR_TYPE_GRAY && stored_depth() == 1; }

  ColorModel model() const {
    switch (color_type()) {
      case PNG_COLOR_TYPE_GRAY:
        return is_bilevel() ? ColorModel::kPalette : ColorModel::kGray;
      case PNG_COLOR_TYPE_GRAY_ALPHA:
        return ColorModel::kGrayAlpha;
      case PNG_COLOR_TYPE_RGB:
        return ColorModel::kRgb;
      case PNG_COLOR_TYPE_RGB_ALPHA:
        return ColorModel::kRgba;
      default:
        return ColorModel::kPalette;
    }
  }

  FileBytes file_;
  FileBytes rest_;
  bool reads_cut_chunk_;
  bool has_header_ = false;
  bool ran_out_ = false;
  bool animated_ = false;
  std::array<char, 256> message_{};
  Handles handles_;
};

// False for a file that is damaged, or odd in any way.
bool decode_sound_file(const ImageData& data, const Raster& raster, std::span<uint8_t> pixels) {
  if (!data.is_ordinary()) return false;
  const auto size = static_cast<size_t>(raster.filtered_bytes());
  const auto rows = std::make_unique_for_overwrite<uint8_t[]>(size + kRowsPadding);
  std::fill_n(&rows[size], kRowsPadding, 0);
  return data.inflate_into({rows.get(), size}) && rows_to_pixels(raster, rows.get(), pixels);
}

}  // namespace

bool matches(FileBytes file) { return starts_with(file, kSignature); }

ImageHeader peek(FileBytes file) {
  const Reader reader(file);
  const ImageHeader header = reader.header();
  // Refused before libpng, or anyone else, allocates for pixels that the file cannot hold.
  if (reader.stored_bytes() > kBestDeflateRatio * static_cast<double>(file.size())) {
    throw TruncatedImage(cat("the PNG is truncated: ", file.size(), " bytes cannot hold ",
                             header.width, " x ", header.height, " pixels"));
  }
  return header;
}

Description describe(FileBytes file) { return Reader(file).description(); }

Omission decode(FileBytes file, std::span<uint8_t> pixels, Palette& palette) {
  Reader reader(file);
  const Description description = reader.description();
  palette = description.palette;
  const ImageData data(file, description.raster.filtered_bytes());
  if (!decode_sound_file(data, description.raster, pixels)) {
    data.refuse_if_overlong();
    reader.read_pixels(pixels);
  }
  return description.is_animated ? Omission::kLaterImages : Omission::kNone;
}

ImageHeader peek_truncated(FileBytes file) { return Reader(file).header(); }

void decode_truncated(FileBytes file, std::span<uint8_t> pixels, Palette& palette) {
  Reader reader(file, /*reads_cut_chunk=*/true);
  palette = reader.palette();
  std::ranges::fill(pixels, 0);
  try {
    reader.read_pixels(pixels);
  } catch (const TruncatedImage&) {
    return;  // Every whole row has been written.
  }
}

}  // namespace feedline::png
